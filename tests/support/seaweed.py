"""SeaweedFS, a real object store that speaks S3, with every port on loopback."""

import asyncio
import subprocess
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
from obstore.store import S3Store

from tests.support.programs import need
from tests.support.servers import PATIENCE, environment, eventually, free_port

KEYS = {"AWS_ACCESS_KEY_ID": "mailstore", "AWS_SECRET_ACCESS_KEY": "only-for-this-test"}
_SERVERS = ("master", "volume", "filer", "s3")


@asynccontextmanager
async def seaweed(directory):
    """Gives the URL of a bucket that `KEYS` open, and a client of it."""
    weed = need("weed", "micromamba install --channel conda-forge seaweedfs")
    directory.mkdir()
    ports = {f"{server}.port{kind}": free_port() for server in _SERVERS for kind in ("", ".grpc")}
    options = ports | {
        "dir": ".",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 16,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "s3": "true",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
    }
    with (directory / "log").open("wb") as log:
        process = await asyncio.create_subprocess_exec(
            *(weed, "server", *(f"-{name}={value}" for name, value in options.items())),
            cwd=directory,
            env=environment(KEYS | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    filer, s3 = (f"http://127.0.0.1:{ports[f'{server}.port']}" for server in ("filer", "s3"))
    try:
        async with httpx.AsyncClient(trust_env=False, timeout=PATIENCE) as http:

            async def has_bucket():
                assert process.returncode is None, (directory / "log").read_text()
                with suppress(httpx.TransportError):
                    await http.get(s3)
                    return (await http.post(f"{filer}/buckets/mail/")).is_success

            await eventually(has_bucket)
        options = {"allow_http": True, "timeout": f"{PATIENCE}s"}
        keys = {name.lower(): value for name, value in KEYS.items()}
        client = S3Store("mail", endpoint=s3, config=keys, client_options=options)
        await client.put_async("first", bytes(10_000))  # which waits for a volume
        yield f"s3://mail?endpoint={s3}", client
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
        for server in _SERVERS:  # no option moves these
            left = Path(f"/tmp/seaweedfs-{server}-grpc-{ports[f'{server}.port.grpc']}.sock")
            await asyncio.to_thread(left.unlink, missing_ok=True)
