"""What the server wires into the app, with its type."""

from starlette.requests import HTTPConnection

from mailstore.service.core import Service


def service_of(request: HTTPConnection) -> Service:
    service: Service = request.app.state.service
    return service
