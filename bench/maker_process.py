"""Makes variants with the `fuzzcore` of the checkout that it is given, through the public interface alone."""

import pickle
import sys
import time
from pathlib import Path


def serve(checkout: str) -> None:
    sys.path.insert(0, checkout)
    import fuzzcore

    if not Path(fuzzcore.__file__).is_relative_to(checkout):
        sys.exit(f"{checkout} is not a checkout of shadefuzz")
    donors = pickle.load(sys.stdin.buffer)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        spirv, facts, seed, settings = pickle.load(sys.stdin.buffer)
        uniforms, start = [fuzzcore.UniformFact(*fact) for fact in facts], time.process_time()
        try:
            made = fuzzcore.fuzz(spirv, seed, fuzzcore.Settings(**settings), uniforms=uniforms, donors=donors)
        except fuzzcore.FuzzerFaultError:
            answer = None
        else:
            log = made.log.to_bytes()
            answer = made.spirv, made.log.kinds, time.process_time() - start, log
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
