"""Tiny tokenizers of each kind."""

import io
import json

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "red", "fox", "##es", "run", ".", "<b>", "slow"]
END = 256


def word_ids(text):
    return [WORDS.index(word) for word in text.split()]


def write_vocab(folder):
    (folder / "vocab.txt").write_text("\n".join(WORDS) + "\n")
    return folder / "vocab.txt"


def write_byte_tokenizer(folder):
    """An id is a byte of UTF-8, and END ends a text. Like GPT-2, it has no padding token."""
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in shown]
    vocab = {chr(byte): byte for byte in shown} | {chr(256 + n): b for n, b in enumerate(hidden)}
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    described = {
        "version": "1.0",
        "added_tokens": [{"id": END, "content": "<|end|>", "special": True, **flags}],
        "pre_tokenizer": level,
        "decoder": level,
        "model": {"type": "BPE", "vocab": vocab, "merges": []},
    }
    (folder / "tokenizer.json").write_text(json.dumps(described))
    return folder / "tokenizer.json"


def write_sentencepiece(folder):
    """Its path and its encoder. 0 pads, 2 ends, and unknown characters fall back to bytes."""
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the red fox runs", "the slow fox"] * 4),
        model_writer=(model := io.BytesIO()),
        model_type="bpe", vocab_size=285, byte_fallback=True, minloglevel=2, num_threads=1,
        pad_id=0, bos_id=1, eos_id=2, unk_id=3,
    )  # fmt: skip
    (folder / "spiece.model").write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return folder / "spiece.model", processor.encode
