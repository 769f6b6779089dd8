"""`decode_tokens(feature)`: the text of token ids, without padding."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from viewer.content.tokens.features import id_column
from viewer.content.tokens.files import load_tokenizer
from viewer.core.cancel import check_cancelled
from viewer.core.errors import UsageError
from viewer.core.values import Column
from viewer.dataset.columns import Columns, column_of, merge_columns, type_name
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.dataset.schema import FeatureType, Schema
from viewer.table.chunks import Chunk
from viewer.table.functions.derived import call_name
from viewer.table.provider import Provider
from viewer.table.sql_columns import BYTES, family, folded, quoted

_VERSION = 2


class DecodedTokens(Provider):
    typed, may_be_large, row_seconds = False, True, 1e-4
    needs_client = True

    def __init__(self, dataset: ShardSet, function: str, feature: str) -> None:
        choice = dataset.options.tokenizer
        if choice is None:
            raise UsageError(
                f"{function} needs a tokenizer. Give --tokenizer FILE or NAME, or in the window "
                "choose Tools ▸ Tokenizer."
            )
        self._path, self._function, self._feature = choice.path, function, feature
        self._name = call_name(function, feature)
        self.version = f"{_VERSION} {load_tokenizer(choice.path).digest}"
        self.names, self.needs = frozenset([self._name]), frozenset([feature])

    def schema(self) -> Schema:
        return Schema({self._name: FeatureType({BYTES: 0})})

    def lacking(self, known: Iterable[str]) -> str | None:
        return None if self._feature in map(folded, known) else self._feature

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        texts = []
        for name, parts in chunk.features.items():
            for column in parts if family(name) == self._feature else ():
                if ids := id_column(name, column):
                    texts.append(self._decoded(ids))
                elif len(parts) == 1 and column.bounds[-1]:
                    held = f"{quoted(name)} holds {type_name(column)}"
                    raise UsageError(f"{self._function} takes whole numbers, but {held}.")
            if texts:
                return {self._name: [merge_columns(texts) if len(texts) > 1 else texts[0]]}
        return {}

    def _decoded(self, column: Column) -> Column:
        tokenizer, texts = load_tokenizer(self._path), []
        steps = column.levels[-1] if column.levels else column.bounds
        for start, stop in pairwise(column.bounds.tolist()):
            check_cancelled()
            within = steps[steps.searchsorted(start, "right") : steps.searchsorted(stop)]
            spans = pairwise([start, *within.tolist(), stop])
            texts.append("\n".join(tokenizer.text(column.values[a:b]) for a, b in spans).encode())
        return column_of(column.rows, np.arange(len(texts) + 1), texts)
