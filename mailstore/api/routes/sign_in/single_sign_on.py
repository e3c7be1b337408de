"""Signing in, and confirming who you are, through a domain's identity provider."""

from dataclasses import asdict

from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.api.auth import SignedIn, refuse_other_sites
from mailstore.api.error_codes import refuses
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.api.sign_in import Session, agent_of, opened
from mailstore.errors import Forbidden, NotFound, RateLimited, Unauthorized
from mailstore.http.requests import client_of, service_of
from mailstore.service.sign_in import single_sign_on

router = router_for("account", prefix="/v1/sessions")


class SsoOffer(BaseModel):
    available: bool


class SsoRequest(RequestModel):
    address: str


class SsoStart(BaseModel):
    url: str = Field(description="Send the browser there.")
    flow: str = Field(description="A secret to keep until the browser comes back.")


class SsoProof(RequestModel):
    flow: str = Field(max_length=400)
    answer: str = Field(max_length=16_384, description="The URL that the browser came back to.")


class SsoSignIn(SsoProof):
    split_cookie: bool = Field(False, description="As for `POST /v1/sessions`.")


def origin_of(request: Request) -> str:
    """A forged Host gains nothing, since a provider returns only to the URIs registered with it."""
    return f"{request.url.scheme}://{request.url.netloc}"


@router.get("/sso")
async def offer_sso(address: str, request: Request) -> SsoOffer:
    """Whether the address's domain has an identity provider."""
    return SsoOffer(available=await single_sign_on.is_available(service_of(request), address))


@router.post("/sso/start")
@refuses(NotFound)
async def start_sso(body: SsoRequest, request: Request) -> SsoStart:
    start = await single_sign_on.start(service_of(request), body.address, origin_of(request))
    return SsoStart(**asdict(start))


@router.post("/sso", status_code=201)
@refuses(Unauthorized, Forbidden, RateLimited)
async def sign_in_by_sso(body: SsoSignIn, request: Request, response: Response) -> Session:
    refuse_other_sites(request)
    secret, token = await single_sign_on.open_session(
        service_of(request),
        origin_of(request),
        body.flow,
        body.answer,
        name=agent_of(request),
        client=client_of(request),
    )
    return opened(request, response, secret, token, split=body.split_cookie)


@router.post("/current/sso/start")
async def start_confirming_by_sso(access: SignedIn, request: Request) -> SsoStart:
    """The provider is told to ask who you are, even if you are signed in there."""
    return SsoStart(**asdict(await single_sign_on.start_confirming(access, origin_of(request))))


@router.post("/current/sso", status_code=204)
@refuses(RateLimited)
async def confirm_by_sso(access: SignedIn, body: SsoProof, request: Request) -> None:
    """Makes the session fresh."""
    origin, client = origin_of(request), client_of(request)
    await single_sign_on.confirm(access, origin, body.flow, body.answer, client=client)
