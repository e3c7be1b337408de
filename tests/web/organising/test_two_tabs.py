"""Two tabs act at random while mail arrives, and each action must change exactly what was shown.

`MAILSTORE_TEST_SEEDS="2 3 4"` tries other seeds, each for longer. A failure prints the steps that
led to it.
"""

import os
import random
from dataclasses import replace
from datetime import timedelta

import pytest
from playwright.async_api import expect

from tests.support.api import letter
from tests.web.screen import BINS, Screen, all_mail
from tests.web.tab import NOON, deliver

SEEDS = os.environ.get("MAILSTORE_TEST_SEEDS", "1").split()
ACTIONS = 24 if "MAILSTORE_TEST_SEEDS" in os.environ else 12
CONVERSATIONS = 6


def changed_by(key, shown, mail, work):
    """What the manual says that a key does: the fields it sets, and in which messages."""
    listed = {id for id in shown.messages if not shown.threads or mail[id].is_in(shown.collection)}
    match key:
        case "e" if shown.collection in {"inbox", "archive", work, *BINS}:
            return {"folder": "archive"}, listed
        case "e":
            return {"folder": "archive"}, {i for i in shown.messages if mail[i].folder == "inbox"}
        case "v":
            return {"folder": work}, listed
        case "#" if shown.collection in BINS:
            return None, listed
        case "#":
            return {"folder": "trash"}, shown.messages
        case "!":
            return {"folder": "spam"}, listed
        case "s":
            has_star = any(mail[id].starred for id in shown.messages)
            return {"starred": not has_star}, shown.messages if has_star else listed
        case "I":
            return {"seen": True}, shown.messages
        case "U":
            return {"seen": False}, listed


class Day:
    def __init__(self, seed, me, screens, work, tag):
        self.random, self.me, self.screens = random.Random(seed), me, screens
        self.work, self.tag = work, tag
        self.arrived = 0

    async def calm(self):
        """Twice, since a tab that reads new mail makes news for the other."""
        for screen in self.screens * 2:
            await screen.caught_up()
        return await all_mail(self.me)

    async def arrive(self):
        self.arrived += 1
        topic = self.random.randrange(2 * CONVERSATIONS)
        folder = self.random.choice(["inbox", "inbox", "inbox", "sent"])
        print(f"  mail on topic {topic} comes to {folder}")
        message = await self.me.add(
            letter(f"Topic {topic}", References=f"<{topic}@example.org>"),
            folder=folder,
            received_at=(NOON + timedelta(minutes=self.arrived)).isoformat(),
        )
        if self.random.random() < 0.5:
            await self.me.change(message["id"], starred=True, add_tags=[self.tag])

    async def choose(self, screen):
        """Goes somewhere, and points at some mail in one of the ways there are."""
        tab, wanders = screen.tab, self.random.random() < 0.5
        while wanders or not await tab.rows.count():
            wanders = False
            await self.arrive()
            places = ["inbox", "inbox", "all", "trash", "spam", "starred", "archive", self.tag]
            place = self.random.choice(places) + self.random.choice(["", "", "?sort=subject"])
            place = self.random.choice([place] * 4 + ["all?q=is:unread", "all?q=topic"])
            print(f"  goes to {place}")
            await screen.page.evaluate("place => { location.hash = `#/${place}` }", place)
            await self.calm()
        gesture = self.random.choice(["j", "j o", "j o j", "x j x", "j j x j x", "* a", "* a j x"])
        print(f"  presses {gesture}")
        await screen.page.locator("#rows").focus()
        for key in gesture.split():
            await tab.press(key)
            await screen.caught_up()

    async def meddle(self, screen):
        """What may happen between choosing and acting, and while a dialog is open."""
        if self.random.random() < 0.6:
            await self.arrive()
        other = self.screens[1 - self.screens.index(screen)]
        if self.random.random() < 0.3 and not await other.tab.dialog.count():
            print("  the other tab comes between")
            place = await screen.page.evaluate("location.hash.replace(/(thread|message)=.*/, '')")
            await other.page.evaluate("place => { location.hash = place }", place)
            await self.calm()
            await other.page.locator("#rows").focus()
            await other.tab.press("*", "n", "Home")
            await self.act(other, "e")

    async def act(self, screen, key):
        tab, before = screen.tab, await self.calm()
        shown = await screen.target(before)
        fields, meant = changed_by(key, shown, before, self.work)
        print(f"  {key} on {len(meant)} in {shown.collection}")
        await screen.page.evaluate("document.querySelector('.toasts').replaceChildren()")
        await tab.press(key)
        if key == "v" and shown.messages:
            await screen.page.keyboard.type("Work\n")
        await screen.caught_up()
        is_long = False
        if await tab.dialog.count():
            is_long = fields and "in the background" in await tab.dialog.inner_text()
            await self.meddle(screen)
            asked, before = before, await self.calm()
            if is_long or shown.threads or not fields or "folder" in fields:
                meant = {
                    id for id in meant & before.keys() if before[id].folder == asked[id].folder
                }
            await tab.dialog.locator("[type=submit]").click()
        if shown.messages and key != "s":  # one star has no notice
            await expect(tab.toast.get_by_role("button", name="Dismiss")).to_be_visible()
        if is_long and shown.threads:
            meant = {id for id in meant if before[id].is_in(shown.collection)}
        expected = {id: m for id, m in before.items() if fields or id not in meant}
        expected |= {id: replace(before[id], **fields) for id in meant & expected.keys()}
        after = await self.check(expected)
        if fields and not is_long and expected != before and self.random.random() < 0.3:
            await self.undo(screen, fields, meant, before, after)

    async def undo(self, screen, fields, meant, before, after):
        print("  and undoes it")
        [field] = fields
        changed = {id for id in meant if getattr(before[id], field) != fields[field]}
        await screen.tab.press("z")
        await expect(screen.tab.toast).to_contain_text("ndone")
        back = {id: replace(after[id], **{field: getattr(before[id], field)}) for id in changed}
        await self.check(after | back)

    async def check(self, expected):
        mail = await self.calm()
        for screen in self.screens:
            for id in await screen.reading(mail) or ():  # opening marks as read
                if id in expected and mail[id].seen:
                    expected[id] = replace(expected[id], seen=True)
        assert mail == expected
        return mail


@pytest.mark.parametrize("seed", SEEDS)
async def test_every_action_changes_exactly_what_was_shown_as_its_target(host, me, seed):
    work, tag = await me.make("folder", "Work"), await me.make("tag", "Todo")
    await deliver(me, *(f"No. {n}" for n in range(70)))  # more rows than the page holds
    async with host.tab(me, viewport={"width": 1440, "height": 520}) as tab:
        tab.tolerate("404")  # what is open may be destroyed
        screens = [Screen(tab), Screen(await tab.another())]
        day = Day(seed, me, screens, work, tag)
        for _ in range(3 * CONVERSATIONS):
            await day.arrive()
        await day.calm()
        for _ in range(ACTIONS):
            screen = day.random.choice(screens)
            print(f"tab {screens.index(screen)}")
            await day.choose(screen)
            await day.meddle(screen)
            keys = "ee##!vIU" if await screen.tab.tally.count() else "ee##!vIUss"
            await day.act(screen, day.random.choice(keys))
