"""A JMAP client that hides nothing."""

from mailstore.jmap.session import CAPABILITIES

DRAFT = {
    "mailboxIds": {"drafts": True},
    "keywords": {"$draft": True, "$seen": True},
    "to": [{"email": "grace@elsewhere.test"}],
    "subject": "Plans",
    "textBody": [{"partId": "1"}],
    "bodyValues": {"1": {"value": "Soon."}},
}


class Jmap:
    def __init__(self, person, account_id=None):
        self.http, self.account_id = person.http, account_id or person.account.id

    async def request(self, *calls):
        """Each call is a name, arguments and an id. It gets an `accountId` if it needs one."""
        whole = [
            [name, ({} if name.startswith(("Core", "Push")) else self._account) | given, id]
            for name, given, id in calls
        ]
        answer = await self.http.post(
            "/jmap/api", json={"using": CAPABILITIES, "methodCalls": whole}
        )
        assert answer.status_code == 200, answer.text
        return answer.json()["methodResponses"]

    async def call(self, name, /, **arguments):
        (answered, response, _), *_ = await self.request([name, arguments, "c"])
        assert answered == name, response
        return response

    async def error(self, name, /, **arguments):
        [(answered, response, _)] = await self.request([name, arguments, "c"])
        assert answered == "error", response
        return response["type"]

    async def create(self, kind, properties):
        response = await self.call(f"{kind}/set", create={"new": properties})
        assert response["created"], response["notCreated"]
        return response["created"]["new"]["id"]

    async def update(self, kind, id, patch):
        response = await self.call(f"{kind}/set", update={id: patch})
        assert response["updated"], response["notUpdated"]

    async def refusal(self, kind, properties, id=None):
        """To create an object, or with an id to update it."""
        if id is None:
            response = await self.call(f"{kind}/set", create={"new": properties})
            return response["notCreated"]["new"]["type"]
        return (await self.call(f"{kind}/set", update={id: properties}))["notUpdated"][id]["type"]

    async def get(self, kind, id, *properties, **arguments):
        asked = {"ids": [id], "properties": properties or None} | arguments
        [found] = (await self.call(f"{kind}/get", **asked))["list"]
        return found

    async def every(self, kind):
        return (await self.call(f"{kind}/get"))["list"]

    async def add(self, raw, **properties):
        email = {"blobId": await self.upload(raw), "mailboxIds": {"inbox": True}} | properties
        response = await self.call("Email/import", emails={"new": email})
        assert response["created"], response["notCreated"]
        return response["created"]["new"]["id"]

    async def upload(self, content, kind="message/rfc822"):
        path, headers = f"/jmap/upload/{self.account_id}", {"Content-Type": kind}
        answer = await self.http.post(path, content=content, headers=headers)
        assert answer.status_code == 201, answer.text
        return answer.json()["blobId"]

    async def download(self, blob_id):
        answer = await self.http.get(f"/jmap/download/{self.account_id}/{blob_id}/file")
        assert answer.status_code == 200, answer.text
        return answer.content

    @property
    def _account(self):
        return {"accountId": self.account_id}
