import json
import random
import sys

import huggingface_hub
import numpy as np
import pytest
import tokenizers

import viewer
from tests.support import example, recordscope, write_tfrecord
from tests.support.systems import WINE
from tests.support.tokens import (
    END,
    WORDS,
    word_ids,
    write_byte_tokenizer,
    write_sentencepiece,
    write_vocab,
)
from viewer.content.model import array_content
from viewer.content.tokens.features import looks_like_tokens, token_features
from viewer.content.tokens.files import load_tokenizer
from viewer.content.tokens.source import file_of, lasting_source
from viewer.core.errors import UsageError

QUERY = "SELECT decode_tokens(input_ids) AS t FROM records"


def written(folder, *records):
    records = [one if isinstance(one, dict) else {"input_ids": one} for one in records]
    write_tfrecord(folder / "data.tfrecord", list(map(example, records)))
    return folder / "data.tfrecord"


def decoded(path, tokenizer):
    result = recordscope("sql", QUERY, path, "--tokenizer", tokenizer)
    assert result.status == 0, result.err
    return [row["t"] for row in result.rows]


def unknown(path, tokenizer, *more):
    report = recordscope("check", "--deep", "--json", path, "--tokenizer", tokenizer, *more).json
    return [
        (f["record"], f["feature"], f["item"]) for f in report["findings"] if f["kind"] == "token"
    ]


@pytest.mark.parametrize(
    ("ids", "text"),
    [
        ([*"é狐".encode(), 0, 0, 0], "é狐"),
        ([*b"hi", END, END, END], "hi<|end|>"),
        ([END, END, END, *b"hi"], "<|end|>hi"),
        ([*b"a", END, *b" b", 257, 257], "a<|end|> b"),
        ([-100, -100, *b"hi", -100], "hi"),
        ([*b"a", 999, *b"b", -1], "a<id 999>b"),
        ([0, 0], ""),
    ],
)
def test_text_leaves_out_padding_and_nothing_else(tmp_path, ids, text):
    assert load_tokenizer(str(write_byte_tokenizer(tmp_path))).text(np.array(ids)) == text


def test_groups_spell_the_whole_text(tmp_path):
    path, encode = write_sentencepiece(tmp_path)
    pieces, plain = load_tokenizer(str(path)), load_tokenizer(str(write_byte_tokenizer(tmp_path)))
    draw = random.Random(1)
    for _ in range(30):
        text = " ".join(draw.choices(["the", "fox", "é", "狐狸", "🦊x"], k=6))
        assert list(plain.groups(list(text.encode()))) == [(len(c.encode()), c) for c in text]
        assert "".join(part for _, part in pieces.groups(encode(text))) == f" {text}"


def test_each_kind_of_file_decodes_in_sql(tmp_path):
    model, encode = write_sentencepiece(tmp_path)
    path = written(tmp_path, [*encode("the 狐"), 2, *encode("red fox"), 2, 0, 0], {"other": 1})
    assert decoded(path, model.rename(tmp_path / "any name")) == ["the 狐</s> red fox</s>", None]
    path = written(tmp_path, word_ids("[CLS] red fox ##es . [SEP] [PAD]"))
    assert decoded(path, write_vocab(tmp_path)) == ["[CLS] red foxes.[SEP]"]
    (tmp_path / "vocab.txt").write_bytes(
        "\r\n".join(WORDS).replace("red", "old").encode("utf-8-sig")
    )
    assert decoded(path, tmp_path) == ["[CLS] old foxes.[SEP]"]  # and not what was saved


def test_python_takes_a_tokenizer(tmp_path):
    path = written(tmp_path, list(b"red fox"), list(b"slow fox"))
    with viewer.open(path, tokenizer=write_byte_tokenizer(tmp_path)) as records:
        found = records.where("contains(decode_tokens(input_ids), 'w f')")
        assert [bytes(one["input_ids"].tolist()) for one in found] == [b"slow fox"]


def test_mistakes_are_named(tmp_path, monkeypatch):
    path, vocab = written(tmp_path, {"input_ids": [4, 5], "score": 0.5}), write_vocab(tmp_path)
    assert "--tokenizer" in recordscope("sql", QUERY, path).err
    floats = recordscope("sql", QUERY.replace("input_ids", "score"), path, "--tokenizer", vocab)
    assert "takes whole numbers" in floats.err
    sliced = recordscope("sql", QUERY.replace("ids", "ids[1:2]"), path, "--tokenizer", vocab)
    assert "bare name of a feature" in sliced.err
    assert (
        "called “idz”"
        in recordscope("check", path, "--tokenizer", vocab, "--token-feature", "idz").err
    )
    for data in (b"", b'{"a": 1}', b"\0\1\2", b"\xff\xfe", b"some prose\nin lines\n"):
        (tmp_path / "bad").write_bytes(data)
        result = recordscope("sql", QUERY, path, "--tokenizer", tmp_path / "bad")
        assert result.status == 2 and "is no tokenizer.json" in result.err
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    result = recordscope("sql", QUERY, path, "--tokenizer", write_byte_tokenizer(tmp_path))
    assert result.status and 'pip install ".[tokens]"' in result.err


@pytest.mark.parametrize(
    "typed",
    [
        *("tokenzer.json", "models/gpt", "modles/gpt2", "./gpt2", "/no/gpt2", "a/b/c"),
        *("x/spiece.model", "spiece", "secret_tok", "gpt2-mine", "run7/checkpoint-500"),
        *("outputs/final", "mine/tokenizer"),
    ],
)
def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path, monkeypatch, typed):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: pytest.fail("asked"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    result = recordscope("sql", QUERY, written(tmp_path, [1, 2]), "--tokenizer", typed)
    assert result.status == 2 and "does not exist" in result.err


@pytest.mark.parametrize("name", ["gpt2", "t5-small", "bert-base-uncased", "google-t5/t5-small"])
def test_what_is_plainly_a_name_needs_no_prefix(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert lasting_source(name) == f"hf://{name}"


def test_each_inner_list_is_decoded_on_its_own_line(tmp_path):
    steps = {"input_ids": [[*b"one", END, END, END], [*b"two"]]}
    path = written(tmp_path, {"doc": json.dumps(steps)})
    query = QUERY.replace("input_ids", '"doc/input_ids"')
    result = recordscope("sql", query, path, "--tokenizer", write_byte_tokenizer(tmp_path))
    assert result.rows == [{"t": "one<|end|>\ntwo"}]


def test_the_padding_between_the_rows_of_a_matrix_is_left_out(tmp_path):
    np.savez(
        path := tmp_path / "a.npz", input_ids=[[[*b"a", END, END, END], [*b"bc", END, END]]] * 2
    )
    result = recordscope("sql", QUERY, path, "--tokenizer", write_byte_tokenizer(tmp_path))
    assert result.rows[0] == {"t": "a<|end|>bc<|end|>"}


def test_a_name_is_asked_for_only_when_allowed(monkeypatch):
    def unreachable(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    source = lasting_source("someone/Model-0.5B")
    with pytest.raises(UsageError, match="is not downloaded"):
        file_of(source, download=False)
    with pytest.raises(UsageError, match="no route"):
        file_of(source, download=True)


def test_ids_outside_the_vocabulary_are_found(tmp_path):
    rows = [
        [4, 5, 12, 12],
        [4, 5, 6, 12],
        [4, 12, 6, 0],
        [4, 5, 6, 13],
        [4, -7, 6, -1],
        *[[4, 5, 6, 7]] * 20,
    ]
    beside = {"labels": [-100, 5, -100, 6], "position_ids": [50, 51, 52, 53], "user": [70, 80]}
    path, vocab = (
        written(tmp_path, *({"input_ids": row, **beside} for row in rows)),
        write_vocab(tmp_path),
    )
    assert unknown(path, vocab) == [(2, "input_ids", 1), (3, "input_ids", 3), (4, "input_ids", 1)]
    assert {name for _, name, _ in unknown(path, vocab, "--token-feature", "user")} == {"user"}
    assert recordscope("check", "--deep", "--json", path).json["findings"] == []


def test_ids_inside_json_are_found_and_checked(tmp_path):
    texts = [b'{"input_ids": [4, 5, 6]}'] * 3 + [b'{"input_ids": [4, 77, 6]}']
    path = written(tmp_path, *({"json": text} for text in texts))
    assert unknown(path, write_vocab(tmp_path)) == [(3, "json/input_ids", 1)]


def test_arrays_are_checked_too(tmp_path, monkeypatch):
    ids, vocab = np.full(400, 5, np.uint16), write_vocab(tmp_path)
    ids[205] = 65535
    np.save(tmp_path / "flat.npy", ids)
    np.save(tmp_path / "rows.npy", ids.reshape(-1, 10))
    assert unknown(tmp_path / "flat.npy", vocab) == [(205, "array", None)]
    assert unknown(tmp_path / "rows.npy", vocab) == [(20, "array", 5)]
    monkeypatch.setattr("viewer.tasks.check.inspect._LOADED_ROW_BYTES", 1)
    assert unknown(tmp_path / "rows.npy", vocab) == [(20, "array", 5)]


def test_tokens_are_told_from_other_numbers():
    draw = np.random.default_rng(0)
    text = draw.permutation(30_000)[draw.zipf(1.2, 2000) % 30_000]
    lists = {
        "array": text,
        "input_ids": np.arange(3000, 3016),
        "labels": draw.integers(0, 9, 16),
        "attention_mask": np.ones(16, int),
        "classes": draw.integers(0, 2000, 2000),
        "wave": (3000 + 2000 * np.sin(np.arange(2000) / 30)).astype(int),
    }
    contents = {name: array_content(values) for name, values in lists.items()}
    assert [name for name in lists if looks_like_tokens(name, contents[name])] == [
        "array",
        "input_ids",
    ]
    assert token_features(contents) == ["array", "input_ids"]


@pytest.mark.parametrize(
    ("name", "other", "pad", "text"),
    [
        ("openai-community/gpt2", None, [], "The foxes, unbelievably, say 狐 🦊."),
        ("google-t5/t5-small", "spiece.model", [0] * 5, "The foxes, unbelievably, run.</s>"),
        (
            "google-bert/bert-base-uncased",
            "vocab.txt",
            [0] * 5,
            "[CLS] the foxes, unbelievably, run.[SEP]",
        ),
    ],
)
def test_published_tokenizers(tmp_path, name, other, pad, text):
    if WINE:
        pytest.skip("Wine pretends to make the symbolic links of the hub's cache")
    try:
        file = huggingface_hub.hf_hub_download(name, "tokenizer.json", etag_timeout=5)
        others = [huggingface_hub.hf_hub_download(name, other, etag_timeout=5)] if other else []
    except (OSError, huggingface_hub.errors.HTTPError) as error:
        pytest.skip(f"the Hugging Face Hub cannot be reached: {error}")
    ids = list(
        tokenizers.Tokenizer.from_file(file).compile().encode(text, add_special_tokens=False).ids
    )
    path = written(tmp_path, ids + pad)
    for source in (name, *others):
        assert decoded(path, source) == [text]
    tokenizer = load_tokenizer(file)
    plain = [one for one in ids if one not in tokenizer.special]
    assert "".join(part for _, part in tokenizer.groups(plain)).strip() == tokenizer.text(
        np.array(plain)
    )
