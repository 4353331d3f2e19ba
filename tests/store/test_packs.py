import base64
import dataclasses

from fuzzcore import Settings, fuzz
from harness.model import stored
from harness.model.shader import Shader
from harness.trials.generated import generated_shader
from store.packs import pack, unpack

#: A pack as this format was first written.
STORED = base64.b64decode(
    "/Td6WFoAAATm1rRGAgAhARAAAACocI6G4AE0ALkDAD2IzkL+7FBMFTnPdXqe5RxzF9ztD7Hpr1G6XzQ1EmRxTIxqIt0oy49XyuMk"
    "ClkckzqMwswWw7dYs6HXNCiY4yXIc+hJjJ/7BoRad+aN+OdEHZQ5MdMseyevzf5ZvgtMnGHfn4QdVkQJk6v/uQ+eckXKteUaoIvK"
    "wTBTcp2Iuyj3kinVqzwg++Sqe1GbAKPCQg2EpY2hn91STJhWj1oLFlTp1rHE3yzC7BGcKUD081hdo3xK4UL1ITrZAAAAAKyqlbhq"
    "Nkm5AAHVAbUCAAA3Gu6VscRn+wIAAAAABFla"
)


def test_each_trial_comes_out_of_its_pack_as_it_went_in():
    shaders = [generated_shader(seed) for seed in range(4)]
    logs = [
        fuzz(shader.code.spirv, 1, Settings(max_transformations=most), uniforms=shader.code.uniforms).log
        for shader, most in zip(shaders, (150, 0, 150, 150), strict=True)
    ]
    # Neither the steps' numbers nor their ids have to rise.
    logs[2] = dataclasses.replace(logs[2], steps=logs[2].steps[::-3])
    programs = [shaders[0], None, shaders[2], None]
    data = pack(list(zip(logs, programs, strict=True)))
    found = [unpack(data, place) for place in range(4)]
    assert [trial.log for trial in found] == [log.to_bytes() for log in logs]
    assert [trial.shader and stored.load(Shader, trial.shader) for trial in found] == [*programs]


def test_a_stored_pack_stays_readable():
    assert unpack(STORED, 1).log.splitlines() == [
        b'{"seed": 2}',
        b'{"kind": "load", "step": 1, "pointer": 7, "fresh": [40, 42], "fresh_by_key": {"type": 41}}',
        b'{"kind": "split_block", "step": 3, "before": [41], "fresh": [43]}',
    ]
