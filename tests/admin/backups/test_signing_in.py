"""Every way into an account, after its store has been restored or copied."""

from dataclasses import replace
from functools import partial

import pytest

from mailstore.accounts import directory, domains, identity_providers
from mailstore.accounts.sign_in import history, links
from mailstore.admin import copying
from mailstore.errors import Unauthorized
from mailstore.service.sign_in import mail_apps
from tests.admin.backups.conftest import worker_on
from tests.sign_in.test_passkeys import enrolled, sign_in
from tests.support.accounts import PASSWORD, cheapen_hashes, fresh_client
from tests.support.factors import begin_totp, code_of
from tests.support.oidc import LOOPBACK, Issuer
from tests.support.rigs import quiet_site


@pytest.mark.parametrize(
    ("way", "own_store_url"),
    [
        ("restore", "sqlite"),
        pytest.param("restore", "cassandra", marks=pytest.mark.cassandra),
        pytest.param("copy", "cassandra", marks=pytest.mark.cassandra),
    ],
    indirect=["own_store_url"],
)
async def test_every_way_in_moves_with_the_store(way, site, backups, own_store_url, monkeypatch):
    cheapen_hashes(monkeypatch)
    ada, source = await enrolled(site), site.worker.engine
    app = await begin_totp(ada.http)
    await ada.http.post("/v1/factors/totp/activation", json={"code": (spent := code_of(app))})
    recovery = (await ada.http.post("/v1/factors/recovery-codes")).json()["recovery_codes"]
    phone = (await ada.http.post("/v1/app-passwords", json={"name": "Phone"})).json()["password"]
    account = await directory.get(source, ada.account.id)
    link, _ = await links.make(source, account)
    await Issuer(f"http://{LOOPBACK}:1").serve_for(source, account.domain)
    await domains.change(source, account.domain, partial(replace, requires_second_factor=True))

    async with worker_on(own_store_url) as worker:
        if way == "copy":
            await copying.copy(source, worker.engine, lambda _: None)
        else:
            await backups.take()
            await backups.restore(worker, tokens=True)
        target = worker.engine
        assert (await domains.get(target, account.domain)).requires_second_factor
        assert await history.sign_ins_of(target, account) == await history.sign_ins_of(
            source, account
        )
        provider = await identity_providers.get(source, account.domain)
        assert await identity_providers.get(target, account.domain) == provider
        assert (await links.verify(target, link)).account == account

        async with quiet_site(target) as there:
            assert (await sign_in(there, ada.key)).status_code == 201
            for code, status in [
                ("", 401),
                (spent, 401),
                (code_of(app, 1), 201),
                (recovery[0], 201),
                (recovery[0], 401),
            ]:
                answer = await there.client().post(
                    "/v1/sessions", json=ada.first_step | {"code": code}
                )
                assert answer.status_code == status
            by_imap = {"protocol": "imap", "client": fresh_client()}
            await mail_apps.with_password(there.service, account.address, phone, **by_imap)
            with pytest.raises(Unauthorized):
                await mail_apps.with_password(there.service, account.address, PASSWORD, **by_imap)
