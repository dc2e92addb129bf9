"""Save the numbers from 0 to 5 as a 2 by 3 array, in the way that a job asks for."""

import numpy as np
from runtime import Job, serve


def answer(job: Job) -> object:
    np.save(job["Path"], np.arange(6).reshape(2, 3).astype(job["Type"], order=job["Order"]))
    return True


if __name__ == "__main__":
    serve(answer)
