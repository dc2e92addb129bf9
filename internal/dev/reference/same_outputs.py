"""Load an edited model, and answer whether it still gives the outputs of the original."""

import numpy as np
from runtime import Job, load, load_checked, run, sample_inputs, serve


def answer(job: Job) -> object:
    load_checked(job["Edited"])
    if not job["Original"]:
        return True
    # What gets fused depends on declared shapes and outputs, and changes the rounding.
    original, edited = load(job["Original"], fuse=False), load(job["Edited"], fuse=False)
    feeds = sample_inputs(original)
    # Renaming keeps the order of inputs and outputs.
    renamed = dict(zip((spec.name for spec in edited.get_inputs()), feeds.values(), strict=True))
    want, got = run(original, feeds).values(), run(edited, renamed).values()
    return len(got) >= len(want) and all(np.array_equal(a, b) for a, b in zip(want, got, strict=False))


if __name__ == "__main__":
    serve(answer)
