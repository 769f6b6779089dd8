"""One connection for each address, which all threads share. One of them logs in at a time."""

import asyncio
import os
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from queue import Empty, SimpleQueue

import asyncssh
from fsspec.asyn import get_loop

from viewer.core.cancel import check_cancelled
from viewer.storage import questions
from viewer.storage.questions import Question
from viewer.storage.remote.ssh.config import LoginError, SshAddress
from viewer.storage.remote.ssh.credentials import Ask
from viewer.storage.remote.ssh.login import log_in
from viewer.storage.remote.ssh.session import SftpSession, start_session

_POLL_SECONDS = 0.05
# By process too: a forked child, such as a data loader's, cannot use its parent's.
_sessions: dict[tuple[int, SshAddress], SftpSession] = {}
_turns: dict[tuple[int, SshAddress], threading.Lock] = {}
_failures: dict[tuple[int, SshAddress], Exception] = {}


def session_for(address: SshAddress) -> SftpSession:
    key = os.getpid(), address
    turn, earlier = _turns.setdefault(key, threading.Lock()), _failures.get(key)
    while not turn.acquire(timeout=_POLL_SECONDS):
        check_cancelled()
    try:
        if (session := _sessions.get(key)) and session.alive:
            return session
        if refusal := questions.refusals.get(address):
            raise LoginError(refusal)
        if _failures.get(key) is not earlier:  # those who queued do not each wait for a time-out
            raise _failures[key]
        try:
            session = _sessions[key] = _log_in_and_ask(address)
        except Exception as error:
            _failures[key] = error
            if isinstance(error, LoginError):
                questions.refusals[address] = str(error)
            raise
        return session
    finally:
        turn.release()


def _log_in_and_ask(address: SshAddress) -> SftpSession:
    """The login runs on the event loop. Its questions are asked here, where Cancel reaches."""
    asked: SimpleQueue[tuple[Question, Future[str | None]] | None] = SimpleQueue()
    asker = questions.asker()

    async def ask(question: Question) -> str | None:
        if login.done():
            return None
        answer: Future[str | None] = Future()
        answer.set_running_or_notify_cancel()
        login.add_done_callback(lambda _: _settle(answer, None))
        asked.put((question, answer))
        return await asyncio.wrap_future(answer)

    login = asyncio.run_coroutine_threadsafe(_start(address, ask if asker else None), get_loop())
    login.add_done_callback(lambda _: asked.put(None))
    try:
        while not login.done():
            check_cancelled()
            with suppress(Empty):
                if (request := asked.get(timeout=_POLL_SECONDS)) and asker:
                    _settle(request[1], asker(request[0]))
        return login.result()
    finally:
        login.cancel()


def _settle(answer: Future[str | None], text: str | None) -> None:
    with suppress(InvalidStateError):
        answer.set_result(text)


async def _start(address: SshAddress, ask: Ask | None) -> SftpSession:
    connection = await log_in(address, ask)
    try:
        return await start_session(connection)
    except BaseException as error:
        connection.close()
        if isinstance(error, asyncssh.Error):  # to retry would send the password again
            raise LoginError(
                f"{address.host} accepted the login, but gives no SFTP service ({error.reason}). "
                "Try the sftp command: a start-up script that prints text can be the cause."
            ) from None
        raise
