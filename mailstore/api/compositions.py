"""What saving a draft and sending share: the body, and the versions of a draft."""

from typing import Annotated, Self

from fastapi import Header
from pydantic import Field, model_validator

from mailstore.api.limits import MAX_JSON_BYTES
from mailstore.api.models import RequestModel
from mailstore.mail.model.compositions import Composition, FileRef
from mailstore.mime.message import Address
from mailstore.mime.unfinished import Field as DraftField
from mailstore.mime.unfinished import Unfinished

IfMatch = Annotated[
    str | None,
    Header(alias="If-Match", description="The draft's ETag; a `conflict` if it was saved since"),
]
Id = Annotated[str, Field(min_length=1, max_length=64)]
# Only a string with a constraint is checked for the lone surrogates that JSON can spell.
Text = Annotated[str, Field(max_length=MAX_JSON_BYTES)]


class NewAddress(RequestModel):
    email: str = Field(max_length=320)
    name: str | None = Field(None, max_length=400)


class NewAttachment(RequestModel):
    """`upload_id`, or `source_id` with `attachment_id` or `whole`."""

    upload_id: Id | None = None
    source_id: Id | None = None
    attachment_id: Id | None = None
    whole: bool = Field(False, description="Attaches the message `source_id` itself")
    name: Text | None = Field(None, description="In place of its own")
    cid: Text | None = Field(None, description="For an image that `html` shows as `cid:…`")
    content_type: str | None = Field(None, description="Ignored, so that an answer can be reused")
    size: int | None = Field(None, description="Ignored too")
    digest: str | None = Field(None, description="Ignored too")

    @model_validator(mode="after")
    def _names_one_file(self) -> Self:
        given = (bool(self.upload_id), bool(self.source_id), bool(self.attachment_id) + self.whole)
        if given not in ((True, False, 0), (False, True, 1)):
            raise ValueError(
                "an attachment is `upload_id`, or `source_id` with `attachment_id` or `whole`"
            )
        return self


class NewHeader(RequestModel):
    name: Text
    value: Text


class UnfinishedEntry(RequestModel):
    field: DraftField
    text: str = Field(max_length=1000, description="What was typed, or the file's name")


Addresses = Annotated[list[NewAddress], Field(max_length=1000, fail_fast=True)]


class NewDraft(RequestModel):
    sender: NewAddress | None = Field(None, alias="from")
    to: Addresses | None = None
    cc: Addresses | None = None
    bcc: Addresses | None = None
    reply_to: Addresses | None = None
    headers: Annotated[list[NewHeader], Field(max_length=100, fail_fast=True)] | None = Field(
        None, description="None that the server makes, or that names a sender"
    )
    subject: str | None = Field(None, max_length=2000)
    text: Text | None = None
    html: Text | None = None
    derive_text: bool | None = Field(None, description="Makes the plain part from `html`")
    comment: Text | None = Field(None, description="Goes above the message that is forwarded")
    reply_to_id: Id | None = None
    forward_id: Id | None = None
    attachments: Annotated[list[NewAttachment], Field(max_length=100)] | None = None
    unfinished: Annotated[list[UnfinishedEntry], Field(max_length=100, fail_fast=True)] | None = (
        Field(None, description="Kept in a draft, which cannot be sent while it has any")
    )


def composition_of(draft: NewDraft) -> Composition:
    attachments, headers = draft.attachments or [], draft.headers or []
    return Composition(
        sender=Address(draft.sender.name, draft.sender.email) if draft.sender else None,
        to=None if draft.to is None else _addresses(draft.to),
        cc=_addresses(draft.cc or []),
        bcc=_addresses(draft.bcc or []),
        reply_to=None if draft.reply_to is None else _addresses(draft.reply_to),
        headers=None if draft.headers is None else tuple((h.name, h.value) for h in headers),
        subject=draft.subject,
        text=draft.text,
        html=draft.html,
        derive_text=bool(draft.derive_text),
        comment=draft.comment,
        reply_to_id=draft.reply_to_id,
        forward_id=draft.forward_id,
        files=None if draft.attachments is None else tuple(map(_file, attachments)),
        unfinished=tuple(Unfinished(one.field, one.text) for one in draft.unfinished or []),
    )


def versions_of(if_match: str | None) -> list[str] | None:
    """None if any version will do. A proxy that compresses may have made the tag weak."""
    if if_match is None or if_match.strip() == "*":
        return None
    return [tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")]


def _addresses(addresses: list[NewAddress]) -> tuple[Address, ...]:
    return tuple(Address(one.name, one.email) for one in addresses)


def _file(one: NewAttachment) -> FileRef:
    return FileRef(
        upload_id=one.upload_id,
        source_id=one.source_id or "",
        attachment_id=one.attachment_id or "",
        name=one.name,
        cid=one.cid,
    )
