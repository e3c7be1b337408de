"""JMAP (RFC 8620, RFC 8621 and RFC 9425), on the HTTP port.

`endpoints` takes a request, `requests` makes its calls in turn, and `methods` lists who answers
each. `standard/` has what all types of data share, and `email/` and `types/` what each adds.
"""
