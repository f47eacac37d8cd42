"""Compare signatures, allowing for the drift of all resonances together with temperature."""

import numpy as np

_FIRST_BIN, _BINS = 17, 224  # as in boltear_core.signature, whose import would load numba
_STRETCHES = 1 + np.array([0, -1, 1, -2, 2, -3, 3]) * 0.0025  # steel drifts 0.012% a degree
_BIN_NUMBERS = np.arange(_FIRST_BIN, _FIRST_BIN + _BINS)
_MEMORY = 50  # signatures in a pattern's running mean


class Patterns:
    """Each finding's mean signature, by its id."""

    def __init__(self) -> None:
        self._ids: list[int] = []
        self._rows: dict[int, int] = {}
        self._means = np.zeros((16, _BINS), np.float32)
        self._units = self._means.copy()

    def __getitem__(self, finding: int) -> bytes:
        return self._means[self._rows[finding]].astype("<f4").tobytes()

    def __setitem__(self, finding: int, pattern: bytes) -> None:
        self._set(finding, np.frombuffer(pattern, "<f4"))

    def like_signs(self, signs: bytes, least: float) -> list[tuple[float, int]]:
        """Correlations of at least `least`, with their findings, highest first."""
        return self._like(_slopes(signs), least)

    def like_finding(self, finding: int, least: float) -> list[tuple[float, int]]:
        return [each for each in self._like(self._units[self._rows[finding]], least) if each[1] != finding]

    def learn(self, finding: int, signs: bytes, count: int) -> None:
        """`signs` are the finding's `count`th."""
        self._blend(finding, _slopes(signs), 1 / min(count, _MEMORY))

    def merge(self, kept: int, gone: int, share: float) -> None:
        self._blend(kept, self._units[self._rows[gone]], share)
        self._set(gone, np.zeros(_BINS))

    def _like(self, slopes: np.ndarray, least: float) -> list[tuple[float, int]]:
        scores = (_stretched(slopes) @ self._units[: len(self._ids)].T).max(axis=0)
        found = [(float(scores[row]), self._ids[row]) for row in np.flatnonzero(scores >= least)]
        return sorted(found, reverse=True)

    def _blend(self, finding: int, slopes: np.ndarray, share: float) -> None:
        """At the pitch that fits best, so that drift does not blur the pattern."""
        mean = self._means[self._rows[finding]] if finding in self._rows else np.zeros(_BINS)
        versions = _stretched(slopes)
        self._set(finding, mean + share * (versions[np.argmax(versions @ mean)] - mean))

    def _set(self, finding: int, mean: np.ndarray) -> None:
        if finding not in self._rows:
            self._rows[finding] = len(self._ids)
            self._ids.append(finding)
            if len(self._ids) > len(self._means):
                self._means, self._units = np.tile(self._means, (2, 1)), np.tile(self._units, (2, 1))
        row = self._rows[finding]
        self._means[row] = mean
        self._units[row] = _unit(self._means[row])


def _slopes(signs: bytes) -> np.ndarray:
    codes = np.frombuffer(signs, np.uint8)[:, None] >> np.arange(0, 8, 2) & 3
    return np.array([0, 1, 0, -1], np.float32)[codes.ravel()]


def _stretched(slopes: np.ndarray) -> np.ndarray:
    return _unit(np.interp(_STRETCHES[:, None] * _BIN_NUMBERS, _BIN_NUMBERS, slopes).astype(np.float32))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
