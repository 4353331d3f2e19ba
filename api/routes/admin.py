from typing import Any

from fastapi import APIRouter

from api.dependencies import ADMIN, Cursor, Db, Id, Limit
from api.schemas import Items, NewToken, NewWebhook, TokenIn, TokenOut, WebhookIn, WebhookOut
from store import access, webhooks
from store.errors import NotFoundError

router = APIRouter(tags=["admin"], dependencies=ADMIN)


@router.post("/tokens", status_code=201)
def create_token(body: TokenIn, db: Db) -> NewToken:
    token, secret = access.create(db, body.name, body.role)
    return NewToken.model_validate(token).model_copy(update={"token": secret})


@router.get("/tokens", response_model=Items[TokenOut])
def list_tokens(db: Db, limit: Limit = 100, cursor: Cursor = None) -> Any:
    return access.page(db, limit, cursor)


@router.delete("/tokens/{id}", status_code=204)
def revoke_token(id: Id, db: Db) -> None:
    access.revoke(db, id)


@router.put("/webhook", response_model=NewWebhook)
def set_webhook(body: WebhookIn, db: Db) -> Any:
    return webhooks.put(db, body.url, body.secret)


@router.get("/webhook", response_model=WebhookOut)
def get_webhook(db: Db) -> Any:
    if webhook := webhooks.get(db):
        return webhook
    raise NotFoundError("no webhook is set")


@router.delete("/webhook", status_code=204)
def delete_webhook(db: Db) -> None:
    webhooks.remove(db)
