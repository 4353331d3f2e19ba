"""Tokens, and the dashboard's sign-ins. Only their hashes are stored."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from store import paging
from store.database import now, require
from store.errors import ConflictError
from store.models import SignIn, Token

#: Each may do all that those before it may.
ROLES = ("viewer", "submitter", "admin")
SIGN_IN_LIFE = timedelta(days=7)


def _hashed(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def new_secret() -> str:
    return f"sf_{secrets.token_urlsafe(32)}"


def create(session: Session, name: str, role: str) -> tuple[Token, str]:
    secret = new_secret()
    token = Token(name=name, role=role, sha256=_hashed(secret))
    session.add(token)
    session.flush()
    return token, secret


def set_built_in(session: Session, secret: str) -> None:
    """The admin's token from the settings. The one before it stops working."""
    others = update(Token).where(
        Token.is_built_in, Token.sha256 != _hashed(secret), Token.revoked_at.is_(None)
    )
    session.execute(others.values(revoked_at=func.now()))
    values = {"role": "admin", "is_built_in": True, "revoked_at": None}
    row = insert(Token).values(name="admin", sha256=_hashed(secret), **values)
    session.execute(row.on_conflict_do_update(index_elements=[Token.sha256], set_=values))


def revoke(session: Session, token_id: int) -> None:
    token = require(session, Token, token_id)
    if token.is_built_in and not token.revoked_at:
        raise ConflictError(
            "this token is in the service's settings: change SHADEFUZZ_ADMIN_TOKEN and restart"
        )
    token.revoked_at = token.revoked_at or now(session)


def page(session: Session, limit: int, cursor: str | None) -> paging.Page[Token]:
    return paging.newest_first(session, select(Token), Token, limit, cursor)


def by_secret(session: Session, secret: str) -> Token | None:
    return session.scalar(select(Token).filter_by(sha256=_hashed(secret), revoked_at=None))


def sign_in(session: Session, token: Token) -> str:
    """Gives the cookie's value."""
    session.execute(delete(SignIn).where(SignIn.expires_at < func.now()))
    secret = secrets.token_urlsafe(32)
    session.add(SignIn(sha256=_hashed(secret), token_id=token.id, expires_at=now(session) + SIGN_IN_LIFE))
    return secret


def by_cookie(session: Session, secret: str) -> Token | None:
    query = select(Token).join(SignIn).where(SignIn.sha256 == _hashed(secret), SignIn.expires_at > func.now())
    return session.scalar(query.where(Token.revoked_at.is_(None)))


def sign_out(session: Session, secret: str) -> None:
    session.execute(delete(SignIn).filter_by(sha256=_hashed(secret)))
