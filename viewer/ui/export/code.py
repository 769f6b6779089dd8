"""Copies code that reads the records in view."""

from functools import partial

from viewer.dataset.row_set import Choice
from viewer.tasks.codegen import tensorflow_code, viewer_code
from viewer.ui.jobs.runner import Job
from viewer.ui.shell.controller import Controller


class CodeCopier(Controller):
    def copy_python(self) -> None:
        session = self.session
        where = session.finder.vocabulary.sql_of(session.view.condition)
        code = viewer_code(session.dataset, session.feature, where)
        self.shell.copy_text(code, "Python code that reads these records")

    def copy_tensorflow(self) -> None:
        task = partial(tensorflow_code, over=Choice(shards=list(self.session.scope)))
        work = self.session.pass_of(lambda: task, light=True, skips=True)
        done = partial(self.shell.copy_text, what="a tf.io feature spec and its reader")
        self.runner.start(Job("Reading the types", work, done, brief=True))
