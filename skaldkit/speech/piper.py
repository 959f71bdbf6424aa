"""Speaking a script with Piper, on this machine."""

import io
import re
import textwrap
import wave
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from skaldkit.cache import cached
from skaldkit.errors import ModelError, check_range, needs_extra
from skaldkit.files import PathLike, fingerprint
from skaldkit.script.aloud import in_english, without_emoji

VOICE = "en_US-ljspeech-medium"
VOICES = "rhasspy/piper-voices"
LEAD_S = 0.2  # a picture is up just before its sentence starts
TAIL_S = 0.35  # and stays just after it ends
_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]{2,3})_[A-Z]{2})-(?P<speaker>\w+)-(?P<quality>\w+)")
_BREATH = 400  # letters at a time: the model's memory grows with the square of their number


def voice_available() -> bool:
    """Whether the voice extra is installed. Nothing is loaded."""
    return find_spec("piper_tts") is not None


def speak(texts: Sequence[str], voice: PathLike = VOICE, *, pace: float = 1.0) -> tuple[bytes, list[float]]:
    """A WAV file of the texts, with pauses around each, and the times at which they start and end.

    The same texts always give the same file.
    """
    check_range("The voice's pace, as a multiple of 150 words a minute,", pace, 0.5, 2)
    with needs_extra("voice", "Narration"):
        import piper_tts  # noqa: F401
    model = _model_file(voice)
    identity = fingerprint(model)
    bounds_s = [0.0]
    pieces = []
    for text in texts:
        key = repr((identity, pace, LEAD_S, TAIL_S, text, in_english(without_emoji(text))))
        with wave.open(str(cached("speech", key, ".wav", partial(_speak_one, model, text, pace)))) as piece:
            pieces.append(piece.readframes(piece.getnframes()))
            sample_rate = piece.getframerate()
            bounds_s.append(bounds_s[-1] + piece.getnframes() / sample_rate)
    return _wav(pieces, sample_rate), bounds_s


def _model_file(voice: PathLike) -> Path:
    path = Path(voice).expanduser()
    if path.is_file():
        return path
    name = _NAME.fullmatch(str(voice))
    if name is None:
        raise ModelError(
            f"The voice {str(voice)!r} is neither a Piper .onnx file nor a name such as {VOICE}. "
            f"The names are listed at huggingface.co/{VOICES}."
        )
    from huggingface_hub import hf_hub_download

    from skaldkit.models import loading

    file = f"{name['language']}/{name['locale']}/{name['speaker']}/{name['quality']}/{voice}.onnx"
    with loading(f"{VOICES}/{voice}"):
        hf_hub_download(VOICES, f"{file}.json")
        return Path(hf_hub_download(VOICES, file))


@lru_cache(maxsize=1)
def _load(model: Path) -> Any:
    from piper_tts import PiperVoice

    from skaldkit.models import loading

    with loading(str(model)):
        return PiperVoice.load(model)


def _speak_one(model: Path, text: str, pace: float, path: Path) -> None:
    from piper_tts import SynthesisConfig

    voice = _load(model)
    sample_rate = voice.config.sample_rate
    # Without noise, the same text always takes the same time.
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=voice.config.length_scale / pace)
    parts = [np.zeros(round(LEAD_S * sample_rate))]
    for phonemes in _phonemes(voice, text):
        parts.append(voice.phoneme_ids_to_audio(voice.phonemes_to_ids(phonemes), steady))
    samples = np.concatenate([*parts, np.zeros(round(TAIL_S * sample_rate))])
    samples /= max(1.0, np.abs(samples).max() / 0.9)
    path.write_bytes(_wav([(samples * 32767).round().astype(np.int16).tobytes()], sample_rate))


def _phonemes(voice: Any, text: str) -> Iterator[list[str]]:
    """One sentence in as few breaths as it takes. Piper alone would stop at every "Dr." and "U.S."."""
    text = without_emoji(text)
    text = in_english(text) if voice.config.espeak_voice.startswith("en") else text
    for breath in textwrap.wrap(re.sub(r"\[+", "[", text), _BREATH):  # [[ would start raw phonemes
        joined: list[str] = []
        for part in voice.phonemize(breath):
            joined = [*"".join(joined).rstrip(". "), " ", *part] if joined else part
        if joined:
            yield joined


def _wav(pieces: Sequence[bytes], sample_rate: int) -> bytes:
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, sample_rate, 0, "NONE", ""))
        for piece in pieces:
            file.writeframes(piece)
    return content.getvalue()
