"""How requests share the database's connections.

A request keeps its connection while it waits for a thread. If requests also waited for a connection in a
thread, a burst would fill every thread with them, and nothing would move. So they wait on the event loop,
and only as many go on as there are connections.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from fastapi import HTTPException
from fastapi.concurrency import contextmanager_in_threadpool
from sqlalchemy.orm import Session

from store import database

#: These connections are left for the health check, which does not wait in line.
_SPARE = 3
#: Less than the two minutes for which the commands wait for an answer.
_LONGEST_WAIT_SECONDS = 100


class Transactions:
    def __init__(self, sessions: database.Sessions) -> None:
        self._sessions, self._turns = sessions, asyncio.Semaphore(database.CONNECTIONS - _SPARE)

    @contextlib.asynccontextmanager
    async def begin(self) -> AsyncIterator[Session]:
        """The session blocks, so use it only in a thread."""
        try:
            async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
                await self._turns.acquire()
        except TimeoutError:
            detail = "the service is too busy; try again shortly"
            raise HTTPException(503, detail, {"Retry-After": "10"}) from None
        try:
            async with contextmanager_in_threadpool(self._sessions.begin()) as session:
                yield session
        finally:
            self._turns.release()
