"""What a request comes with, besides what its client sent."""

from starlette.requests import HTTPConnection

from mailstore.service.core import Service


def service_of(request: HTTPConnection) -> Service:
    service: Service = request.app.state.service
    return service


def client_of(request: HTTPConnection) -> str:
    """Behind a proxy that uvicorn trusts, this is the address that the proxy forwarded."""
    return request.client.host if request.client else "unknown"
