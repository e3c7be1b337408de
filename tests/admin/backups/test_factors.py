from mailstore.accounts import directory
from mailstore.accounts.factors import codes
from mailstore.service import removal
from tests.support.accounts import fresh_client
from tests.support.factors import code_of, enrol_totp


async def test_a_removed_account_comes_back_with_its_second_factor(site, me, backups):
    engine = site.worker.engine
    app = await enrol_totp(engine, me.account)
    await backups.take()
    await removal.remove(site.worker, me.account.id, grace=0)
    await backups.give_back(me)
    account = await directory.find(engine, me.account.address)
    assert account.factor_kinds == ["totp", "recovery_code"]
    assert await codes.check(engine, account, code_of(app), client=fresh_client()) == "totp"
