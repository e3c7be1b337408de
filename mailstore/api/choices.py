"""How a request says which destroyed mail it means."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, Strict, model_validator

from mailstore.api.models import IdList, RequestModel
from mailstore.mail.model.destroyed import Choice, choice_of
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.preparing import LATEST


class Range(RequestModel):
    folder: str | None = Field(None, description="A folder, deleted or not, with its subfolders")
    since: Annotated[AwareDatetime, Strict(False)] | None = Field(
        None, description="What was destroyed or deleted from this time on"
    )
    everything: Literal[True] | None = Field(None, alias="all")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if sum(self._ways()) != 1:
            raise ValueError("Say which mail in one way. Only `folder` and `since` go together")
        return self

    def _ways(self) -> list[bool]:
        return [self.folder is not None or self.since is not None, self.everything is not None]

    def choice(self, ids: Ids) -> Choice:
        return Choice(
            folder=None if self.folder is None else ids.collection_number(self.folder),
            since=min(max(int(self.since.timestamp()), 0), LATEST) if self.since else None,
        )


class RangeOrIds(Range):
    ids: IdList | None = Field(None, description="Those that are not kept are passed over")

    def _ways(self) -> list[bool]:
        return [*super()._ways(), self.ids is not None]

    def choice(self, ids: Ids) -> Choice:
        return super().choice(ids) if self.ids is None else choice_of(self.ids, ids)
