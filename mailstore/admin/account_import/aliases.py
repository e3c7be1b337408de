"""Turning a `virtual` map into domains, aliases, groups and forwards.

The domains come first. Then each line waits for the lines that make its targets, so a chain is
made from its end, and what is left over is a loop. An address that exists is left as it is.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from mailstore.accounts import directory, domains, forwards, hosting, lifecycle
from mailstore.accounts.address_notes import imported
from mailstore.accounts.addresses import domain_of, in_domain, matches
from mailstore.accounts.model import Account
from mailstore.admin.account_import.accounts import Run, concurrently, outcome_of
from mailstore.admin.account_import.lines import Outcome, Result
from mailstore.admin.account_import.virtual_map import Entry
from mailstore.errors import Conflict, InvalidRequest

CATCH_ALL_GROUP = "catch-all"  # a catch-all is one account's alias, so several targets need a name


async def import_aliases(run: Run, entries: Sequence[Entry]) -> list[Outcome]:
    return await _Import(run, entries).outcomes()


def _mirrors(entry: Entry) -> bool:
    return bool(entry.targets) and entry.targets[0].startswith("@")


class _Import:
    def __init__(self, run: Run, entries: Sequence[Entry]) -> None:
        self._run, self._engine, self._entries = run, run.worker.engine, entries
        self._mirrored = {each.domain: each.targets[0][1:] for each in entries if _mirrors(each)}
        self._hosted: dict[str, str] = {}  # each domain, with the one that has its addresses
        self._held: dict[str, Account | None] = {}  # before any line was applied
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def outcomes(self) -> list[Outcome]:
        known = await domains.all_domains(self._engine)
        self._hosted = {domain_of(each): domain_of(each) for each in self._run.owners}
        self._hosted |= {each.name: each.alias_of or each.name for each in known if each.confirmed}
        declared = [each for each in self._entries if not each.targets]
        mirrors = [each for each in self._entries if _mirrors(each)]
        named = [each for each in self._entries if each.targets and not _mirrors(each)]
        for entry in named:  # a catch-all hosts its domain, as it does anywhere
            if entry.key.startswith("@"):
                self._hosted.setdefault(entry.domain, entry.domain)
                if not self._run.is_dry and self._hosted[entry.domain] == entry.domain:
                    await domains.host_addresses(self._engine, entry.domain)
        found = [await outcome_of(each.line, self._declare(each)) for each in declared]
        found += [await outcome_of(each.line, self._mirror(each)) for each in mirrors]
        return found + await self._in_order(named)

    async def _declare(self, entry: Entry) -> Outcome:
        if entry.key in self._hosted or self._mirrored.get(entry.key, entry.key) != entry.key:
            return Outcome(entry.line, Result.UNCHANGED)
        return await self._add_domain(entry, None)

    async def _mirror(self, entry: Entry) -> Outcome:
        name = target = entry.domain
        for _ in self._mirrored:
            target = self._mirrored.get(target, target)
        if self._mirrored[name] == name:
            return Outcome(entry.line, Result.UNCHANGED)
        if self._mirrored.get(target, target) != target:
            raise InvalidRequest(f"@{name} leads into a loop.")
        target = self._home_of(target)
        if self._hosted.get(name) == target:
            return Outcome(entry.line, Result.UNCHANGED)
        if name in self._hosted:
            raise Conflict(f"There is already a domain {name}, which is no alias of {target}.")
        return await self._add_domain(entry, target)

    async def _add_domain(self, entry: Entry, alias_of: str | None) -> Outcome:
        if not self._run.is_dry:
            await hosting.add(self._engine, entry.domain, alias_of=alias_of, exist_ok=True)
            detail = f"alias of {alias_of}" if alias_of else ""
            await self._run.record("domain.add", entry.domain, detail)
        self._hosted[entry.domain] = alias_of or entry.domain
        return Outcome(entry.line, Result.DOMAIN)

    async def _in_order(self, entries: Sequence[Entry]) -> list[Outcome]:
        async def look_up(address: str) -> None:
            self._held[address] = await directory.holder(self._engine, address)

        named = {each.key for each in entries}
        named |= {way for each in entries for to in each.targets for way in self._ways_to(to)}
        await concurrently(look_up, list(named))
        waiting, found = {each.key: each for each in entries}, []
        while ready := [each for each in waiting.values() if not self._waits(each, waiting)]:
            found += await concurrently(lambda e: outcome_of(e.line, self._apply_once(e)), ready)
            for each in ready:
                del waiting[each.key]
        loops = waiting.values()
        return found + [Outcome(e.line, Result.BAD, f"{e.key} leads into a loop.") for e in loops]

    def _waits(self, entry: Entry, waiting: dict[str, Entry]) -> bool:
        for target in entry.targets:
            ways = (way for way in self._ways_to(target) if way in waiting or self._owner(way))
            if (way := next(ways, None)) and way != entry.key and not self._owner(way):
                return True
        return False

    async def _apply_once(self, entry: Entry) -> Outcome:
        held = self._held[entry.key]
        is_missing = held is None or (held.address == entry.key and not held.forward_to)
        if is_missing and await imported.includes_any(self._engine, [entry.key]):
            remark = f"What an import made of {entry.key} was removed here, and is left so."
            return Outcome(entry.line, Result.UNCHANGED, remark)
        outcome = await self._apply(entry)
        if not (self._run.is_dry or (is_missing and outcome.result is Result.UNCHANGED)):
            await imported.add(self._engine, [entry.key])
        return outcome

    async def _apply(self, entry: Entry) -> Outcome:
        key, held, owner = entry.key, self._held[entry.key], self._owner(entry.key)
        targets = list(dict.fromkeys(map(self._unmirrored, entry.targets)))
        if (home := self._home_of(entry.domain)) != entry.domain:
            if targets == [in_domain(key, home)]:
                return Outcome(entry.line, Result.UNCHANGED)
            raise InvalidRequest(f"{entry.domain} is an alias of {home}, and has no addresses.")
        if owner == key and not (held and held.is_group):
            return await self._forward(entry, targets)
        if held:
            is_same = set(targets) == set(held.forward_to) or [*map(self._owner, targets)] == [
                owner
            ]
            remark = "" if is_same else f"{key} leads elsewhere here, and is left so."
            return Outcome(entry.line, Result.UNCHANGED, remark)
        if key in targets:
            raise InvalidRequest(f"{key} is its own target, but there is no such account.")
        self._require_recipients(targets)
        if len(targets) == 1 and (owner := self._owner(targets[0])):
            await self._add_alias(owner, key)
            return Outcome(entry.line, Result.ALIAS)
        return await self._group(entry, targets)

    async def _forward(self, entry: Entry, targets: list[str]) -> Outcome:
        others, held = [to for to in targets if self._owner(to) != entry.key], self._held[entry.key]
        keeps_copy = len(others) < len(targets)
        if held and held.forward_to:
            is_same = (set(held.forward_to), held.keeps_copy) == (set(others), keeps_copy)
            remark = "" if is_same else f"{entry.key} forwards otherwise here, and is left so."
            return Outcome(entry.line, Result.UNCHANGED, remark)
        if not others:  # Postfix needs such a line to keep an account from the catch-all
            return Outcome(entry.line, Result.UNCHANGED)
        self._require_recipients(others)
        if not self._run.is_dry:
            account = await directory.find(self._engine, entry.key)
            await forwards.set_forward(self._engine, account.id, others, keeps_copy=keeps_copy)
            await self._run.record("account.forward", entry.key, ", ".join(others))
        return Outcome(entry.line, Result.FORWARD)

    async def _group(self, entry: Entry, members: list[str]) -> Outcome:
        address = CATCH_ALL_GROUP + entry.key if entry.key.startswith("@") else entry.key
        if address != entry.key:
            taken = await directory.holder(self._engine, address)
            if taken and set(taken.forward_to) != set(members):
                raise Conflict(f"The catch-all needs the group {address}, and that is taken.")
        if not self._run.is_dry:
            await forwards.set_group(self._engine, address, members)
            await self._run.record("group.set", address, ", ".join(members))
        self._run.owners[address] = address
        if address == entry.key:
            return Outcome(entry.line, Result.GROUP)
        await self._add_alias(address, entry.key)
        return Outcome(entry.line, Result.GROUP, f"{entry.key} goes to the group {address}.")

    async def _add_alias(self, owner: str, alias: str) -> None:
        if not self._run.is_dry:
            async with self._turns[owner]:  # its aliases would only spoil each other's writes
                account = await directory.find(self._engine, owner)
                await lifecycle.add_alias(self._engine, account.id, alias)
            await self._run.record("alias.add", owner, alias)
        self._run.owners[alias] = owner

    def _require_recipients(self, targets: Sequence[str]) -> None:
        for target in targets:
            if (ways := self._ways_to(target)) and not any(map(self._owner, ways)):
                raise InvalidRequest(f"There is no account or alias {target}.")

    def _home_of(self, domain: str) -> str:
        if domain not in self._hosted:
            raise InvalidRequest(
                f"{domain} is not hosted here. If its mail comes here, "
                f"add the line '{domain} anything', or run: mailstore domain add {domain}"
            )
        return self._hosted[domain]

    def _ways_to(self, target: str) -> list[str]:
        """The addresses and aliases that could take its mail, best first. None if it is outside."""
        return matches(self._unmirrored(target)) if domain_of(target) in self._hosted else []

    def _unmirrored(self, address: str) -> str:
        return in_domain(address, self._hosted.get(domain_of(address), domain_of(address)))

    def _owner(self, address: str) -> str | None:
        """The own address of the account or group that has exactly this one."""
        held = self._held.get(address)
        return held.address if held else self._run.owners.get(address)
