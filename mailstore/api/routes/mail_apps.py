"""How to connect a mail app.

An app asks before it has signed in, at paths that its maker chose. No answer depends on whether the
address has an account.
"""

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.requests import ClientDisconnect

from mailstore.api import setup_documents
from mailstore.api.auth import CanRead
from mailstore.api.routing import router_for
from mailstore.errors import InvalidRequest, NotFound
from mailstore.http.requests import service_of
from mailstore.service.endpoints import Endpoint, Protocol, Security
from mailstore.service.sign_in import app_passwords
from mailstore.service.sign_in.mail_apps import is_settings_host, login_name

router = router_for("account")

_MAX_AUTODISCOVER_BYTES = 16 << 10
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class _InAnyCase(PathConvertor):
    regex = "(?i:autodiscover/autodiscover)"


register_url_convertor("autodiscover", _InAnyCase())


class Server(BaseModel):
    protocol: Protocol
    host: str
    port: int
    security: Security = Field(description="`tls` from the start, `starttls`, or `none`.")


class MailApps(BaseModel):
    servers: list[Server] = Field(description="Best first. Empty if the operator has named none.")
    needs_app_password: bool = Field(description="The account's own password opens no mail app.")


@router.get("/v1/mail-apps")
async def get_mail_apps(access: CanRead) -> MailApps:
    """The user name is the account's address, and the password is an app password or its own."""
    servers = [Server(**each._asdict()) for each in access.service.endpoints]
    return MailApps(servers=servers, needs_app_password=await app_passwords.are_needed(access))


async def autoconfig(request: Request) -> Response:
    return _xml(setup_documents.autoconfig(_endpoints(request), _address(request)))


async def autodiscover(request: Request) -> Response:
    endpoints, body = _endpoints(request), b""
    try:
        async for piece in request.stream():
            if len(body := body + piece) > _MAX_AUTODISCOVER_BYTES:
                raise InvalidRequest("The request is too large.")
        address = login_name(setup_documents.address_in_autodiscover(body))
    except ClientDisconnect:
        raise InvalidRequest("The body cannot be read.") from None
    except InvalidRequest as error:
        return _xml(setup_documents.autodiscover_error(str(error)))  # its errors are 200 too
    return _xml(setup_documents.autodiscover(endpoints, address))


async def autodiscover_json(request: Request) -> Response:
    """Newer Outlooks ask here where the XML is."""
    _endpoints(request)
    query = {name.lower(): value.lower() for name, value in request.query_params.items()}
    if query.get("protocol") != "autodiscoverv1":
        refusal = {"ErrorCode": "InvalidProtocol", "ErrorMessage": "Only AutodiscoverV1 is served."}
        return JSONResponse(refusal, 400, _HEADERS)
    url = f"{request.base_url}autodiscover/autodiscover.xml"
    return JSONResponse({"Protocol": "AutodiscoverV1", "Url": url}, headers=_HEADERS)


async def apple_profile(request: Request) -> Response:
    name = request.query_params.get("name", "")
    profile = setup_documents.apple_profile(_endpoints(request), _address(request), name)
    headers = _HEADERS | {"Content-Disposition": 'attachment; filename="mail.mobileconfig"'}
    return Response(profile, headers=headers, media_type="application/x-apple-aspen-config")


async def settings_host(request: Request) -> Response:
    """A proxy asks here before it gets a certificate for a name, as Caddy's on-demand TLS does."""
    if not await is_settings_host(service_of(request), request.query_params.get("domain", "")):
        raise NotFound("No hosted domain has its apps ask under that name.")
    return Response(headers=_HEADERS)


def _endpoints(request: Request) -> tuple[Endpoint, ...]:
    """The documents have no place for ManageSieve, which apps find by its SRV record."""
    if endpoints := tuple(e for e in service_of(request).endpoints if e.protocol != "sieve"):
        return endpoints
    raise NotFound("This server names no host for mail apps. Its operator sets --public-host.")


def _address(request: Request) -> str | None:
    given = request.query_params.get("emailaddress")
    return login_name(given.replace(" ", "+")) if given else None  # not every app escapes a plus


def _xml(document: bytes) -> Response:
    return Response(document, headers=_HEADERS, media_type="text/xml; charset=utf-8")


# Apps add parameters of their own, so these are plain routes, which refuse none.
for _method, _path, _endpoint in (
    ("GET", "/mail/config-v1.1.xml", autoconfig),
    ("GET", "/.well-known/autoconfig/mail/config-v1.1.xml", autoconfig),
    ("POST", "/{name:autodiscover}.xml", autodiscover),
    ("GET", "/{name:autodiscover}.json", autodiscover_json),
    ("GET", "/{name:autodiscover}.json/v1.0/{address:path}", autodiscover_json),
    ("GET", "/mail.mobileconfig", apple_profile),
    ("GET", "/mail/settings-host", settings_host),
):
    router.add_route(_path, _endpoint, [_method], include_in_schema=False)
