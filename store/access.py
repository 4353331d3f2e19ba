"""Tokens, and the dashboard's sign-ins. Only their hashes are stored."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import Select, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from store import paging
from store.database import is_read_only, now, require
from store.errors import ConflictError
from store.models import SignIn, Token

#: Each may do all that those before it may.
ROLES = ("viewer", "submitter", "admin")
SIGN_IN_LIFE = timedelta(days=7)
#: A use is written down no more often than this.
_USE_PERIOD = timedelta(minutes=5)
#: So many characters of a token that we made are kept, and say too little to guess the rest.
_ENDING = 4


def _hashed(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def new_secret() -> str:
    return f"sf_{secrets.token_urlsafe(32)}"


def create(session: Session, name: str, role: str, author: str) -> tuple[Token, str]:
    secret = new_secret()
    token = Token(name=name, role=role, sha256=_hashed(secret), ending=secret[-_ENDING:], created_by=author)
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
    return _used(session, select(Token).filter_by(sha256=_hashed(secret)))


def _used(session: Session, query: Select[Token]) -> Token | None:
    """The token that the query finds, unless it is revoked. Noting its use never makes a request wait."""
    is_noted = Token.used_at > func.now() - _USE_PERIOD
    row = session.execute(
        query.where(Token.revoked_at.is_(None)).add_columns(is_noted.label("is_noted"))
    ).first()
    if row is None:
        return None
    token: Token = row[0]
    if not row.is_noted and not is_read_only(session):
        free = select(Token.id).filter_by(id=token.id).with_for_update(key_share=True, skip_locked=True)
        session.execute(
            update(Token).where(Token.id.in_(free)).values(used_at=func.now()),
            execution_options={"synchronize_session": False},
        )
    return token


def sign_in(session: Session, token: Token) -> str:
    """Gives the cookie's value."""
    session.execute(delete(SignIn).where(SignIn.expires_at < func.now()))
    secret = secrets.token_urlsafe(32)
    session.add(SignIn(sha256=_hashed(secret), token_id=token.id, expires_at=now(session) + SIGN_IN_LIFE))
    return secret


def by_cookie(session: Session, secret: str) -> Token | None:
    query = select(Token).join(SignIn).where(SignIn.sha256 == _hashed(secret), SignIn.expires_at > func.now())
    return _used(session, query)


def sign_out(session: Session, secret: str) -> None:
    session.execute(delete(SignIn).filter_by(sha256=_hashed(secret)))
