"""The commands of a client that has signed in (RFC 5804 sections 2.5 to 2.12)."""

from mailstore.errors import InvalidRequest
from mailstore.managesieve.syntax import Command, literal, response, string
from mailstore.service.access import Access
from mailstore.service.filters import scripts

TAKES = {
    "HAVESPACE": "a name and a size",
    "PUTSCRIPT": "a name and a script",
    "LISTSCRIPTS": "nothing",
    "SETACTIVE": "a name",
    "GETSCRIPT": "a name",
    "DELETESCRIPT": "a name",
    "RENAMESCRIPT": "two names",
    "CHECKSCRIPT": "a script",
}


async def answer(access: Access, command: Command) -> list[bytes]:
    lines = []
    match command.verb, *command.arguments:
        case "HAVESPACE", str(name), int(size):
            await scripts.require_room(access, name, size)
        case "PUTSCRIPT", str(name), str(source):
            await scripts.put(access, name, source)
        case ("LISTSCRIPTS",):
            stored, _ = await scripts.list_all(access)
            lines = [string(each.name) + (b" ACTIVE" if each.is_active else b"") for each in stored]
        case "SETACTIVE", "":
            await scripts.deactivate(access)
        case "SETACTIVE", str(name):
            await scripts.update(access, name, active=True)
        case "GETSCRIPT", str(name):
            script, _ = await scripts.get(access, name)
            lines = [literal(script.source)]
        case "DELETESCRIPT", str(name):
            await scripts.delete(access, name)
        case "RENAMESCRIPT", str(old), str(new):
            await scripts.update(access, old, new_name=new)
        case "CHECKSCRIPT", str(source):
            await scripts.check(access, source)
        case _:
            raise InvalidRequest(f"{command.verb} takes {TAKES[command.verb]}.")
    return [*lines, response(b"OK", "Done")]
