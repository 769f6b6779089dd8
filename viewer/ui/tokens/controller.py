"""Tells the user that a feature looks like tokens, and takes their choice of tokenizer."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu

from viewer.content.interpreter import Interpreter
from viewer.content.tokens.features import looks_like_tokens, token_features
from viewer.content.tokens.fitting import located, sampled_lists
from viewer.core.errors import explain
from viewer.core.formatting import printable
from viewer.dataset.options import TokenChoice
from viewer.ui.jobs.runner import Job
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell

if TYPE_CHECKING:
    from viewer.ui.tokens.dialog import TokenizerDialog

_TOPIC = "tokens"
_FILE = re.compile(r"(?i).*(tokenizer.*\.json|vocab.*\.txt|\.model|\.spm)")


def _likeliest(interpreter: Interpreter) -> str | None:
    lists = sampled_lists(interpreter, files=1)
    return next((name for name in sorted(lists) if looks_like_tokens(name, lists[name])), None)


def _detected(interpreter: Interpreter) -> dict[str, bool]:
    lists = sampled_lists(interpreter)
    return dict.fromkeys(sorted(lists), False) | dict.fromkeys(token_features(lists), True)


class TokenizerChoosing(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self.dialog: TokenizerDialog | None = None
        if session.dataset.options.tokenizer is None and not session.dataset.remote:
            job = Job(None, lambda _: _likeliest(session.interpreter), self._suggest)
            self.runner.start(replace(job, on_error=lambda _: None))  # the rows tell what is wrong

    def _suggest(self, name: str | None) -> None:
        if name is not None:
            text = f"“{printable(name)}” looks like token ids. A tokenizer turns them into text."
            self.shell.notice(text, [("Choose Tokenizer…", self.ask)], topic=_TOPIC)

    def fill_column_menu(self, menu: QMenu, column: str) -> None:
        known = self.session.schema.features.get(column)
        if known and known.max_count > 1 and any("int" in kind for kind in known.types):
            menu.addAction("Read as Tokens…", partial(self.ask, column))

    def take_drop(self, paths: Sequence[str]) -> bool:
        taken = len(paths) == 1 and bool(_FILE.fullmatch(os.path.basename(paths[0])))
        if taken:
            before = self.session.dataset.options.tokenizer
            self.use(TokenChoice(paths[0], before.picked if before else ()))
        return taken

    def ask(self, feature: str | None = None) -> None:
        interpreter = self.session.interpreter
        self.runner.start(Job(None, lambda _: _detected(interpreter), partial(self._show, feature)))

    def _show(self, feature: str | None, detected: dict[str, bool]) -> None:
        from viewer.ui.tokens.dialog import TokenizerDialog

        dataset, ticks = self.session.dataset, dict(detected)
        if now := dataset.options.tokenizer:
            ticks = dict.fromkeys(detected, False) | dict.fromkeys(now.features, True)
        if feature is not None:
            ticks[feature] = True
        near = dataset.shards[0].path
        dialog = self.dialog = TokenizerDialog(
            self.shell.widget, now.source if now else "", ticks, near
        )
        usual = tuple(name for name in detected if detected[name])
        dialog.chosen.connect(
            lambda one: self.use(replace(one, picked=()) if one and one.picked == usual else one)
        )
        dialog.finished.connect(self._drop_dialog)
        self.destroyed.connect(dialog.close)
        dialog.open()

    def _drop_dialog(self) -> None:
        self.dialog = None
        self.runner.stop()

    def use(self, choice: TokenChoice | None) -> None:
        job = Job("Loading the tokenizer", lambda _: choice and located(choice), self._keep)
        self.runner.start(replace(job, on_error=self._fail))

    def _fail(self, error: Exception) -> None:
        (self.dialog.tell if self.dialog else self.shell.show_error)(explain(error))

    def _keep(self, choice: TokenChoice | None) -> None:
        if self.dialog:
            self.dialog.accept()
        self.session.interpreter.choices.set_tokenizer(choice)
        self.shell.dismiss(_TOPIC)
        self.shell.reopen(tokenizer=choice)
