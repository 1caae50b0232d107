"""Perceptual hashes, by which a model file remembers its photos without holding any."""

import base64
from collections.abc import Iterable

import numpy as np
from PIL import Image

from herdlens.errors import ModelError

_SIDE = 16  # One bit for each of the lowest 16 x 16 frequencies.
_BYTES = _SIDE**2 // 8
_MAX_DISTANCE = 48  # Unrelated photos differ in about 128 of the 256 bits.
#: The rows of the DCT-II for those frequencies.
_DCT = np.cos(np.pi * np.outer(np.arange(_SIDE), np.arange(4 * _SIDE) + 0.5) / (4 * _SIDE))
_ROUNDING = 1e-7  # A frequency that a picture lacks comes out as less than this, not as 0.


def perceptual_hash(picture: Image.Image) -> bytes:
    """The signs of a picture's low frequencies. They survive resizing, compression and tints."""
    grey = picture.convert("L").resize((4 * _SIDE, 4 * _SIDE), Image.Resampling.BILINEAR)
    return np.packbits(_DCT @ np.asarray(grey, np.float64) @ _DCT.T > _ROUNDING).tobytes()


def pack(hashes: Iterable[bytes], also: str = "") -> str:
    """Hashes as a model file stores them, with any that are `also` packed already."""
    known = base64.b64decode(also)
    hashes = {*hashes, *(known[start : start + _BYTES] for start in range(0, len(known), _BYTES))}
    return base64.b64encode(b"".join(sorted(hashes))).decode()  # The order gives no class away.


class HashIndex:
    """The photos that a model was trained on, or those that it was calibrated on."""

    def __init__(self, packed: str) -> None:
        try:
            self._hashes = np.frombuffer(base64.b64decode(packed), np.uint64).reshape(
                -1, _BYTES // 8
            )
        except ValueError as error:
            raise ModelError(f"the model's list of training photos is damaged ({error})") from error

    def __contains__(self, digest: bytes) -> bool:
        """Whether this is one of them, perhaps mirrored or turned by quarters."""
        bits = np.unpackbits(np.frombuffer(digest, np.uint8)).reshape(_SIDE, _SIDE)
        odd = (np.arange(_SIDE) % 2).astype(np.uint8)  # A flip negates the odd frequencies.
        for turned in (bits, bits.T):
            for flipped in (turned, turned ^ odd):
                for variant in (flipped, flipped ^ odd[:, None]):
                    words = np.packbits(variant).view(np.uint64)
                    if (np.bitwise_count(self._hashes ^ words).sum(1) <= _MAX_DISTANCE).any():
                        return True
        return False
