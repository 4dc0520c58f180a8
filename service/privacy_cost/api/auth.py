"""Optional bearer keys."""

import hashlib
import hmac
from collections.abc import Sequence

from pydantic import SecretStr

from .problems import HttpProblem


class Keys:
    def __init__(self, keys: Sequence[SecretStr]) -> None:
        # Digests have one length, so a comparison's time says nothing of a key's.
        self._digests = [hashlib.sha256(key.get_secret_value().encode()).digest() for key in keys]

    def check(self, authorization: bytes) -> None:
        if not self._digests:
            return
        scheme, _, key = authorization.partition(b" ")
        offered = hashlib.sha256(key.strip()).digest()
        matches = sum(hmac.compare_digest(offered, digest) for digest in self._digests)
        if scheme.lower() != b"bearer" or not matches:
            detail = "Send one of this service's keys in the header `Authorization: Bearer KEY`."
            raise HttpProblem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
