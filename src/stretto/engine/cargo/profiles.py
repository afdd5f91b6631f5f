"""The release profiles that `--profile` chooses from."""

from typing import Literal

ProfileName = Literal["fast", "balanced", "aggressive"]
ProfileKeys = dict[str, int | str]

# `lto = false` still does some LTO in Cargo. Only "off" is off.
PROFILES: dict[ProfileName, ProfileKeys] = {
    "fast": {"opt-level": 2, "lto": "off", "codegen-units": 16},
    "balanced": {"opt-level": 3, "lto": "thin", "codegen-units": 4},
    "aggressive": {"opt-level": 3, "lto": "fat", "codegen-units": 1},
}
