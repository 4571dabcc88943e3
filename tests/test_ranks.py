"""Two CPU processes under `torchrun`. Run as a script, this file is one of the ranks."""

import os
import socket
import subprocess
import sys
import time

import torch
from safetensors.torch import load_file, save_file

from visionclt import evaluate, load_run
from visionclt.clt import ranks
from visionclt.clt.fast_recipe import FastRecipe
from visionclt.clt.recipe import TokenBatch
from visionclt.clt.settings import Settings
from visionclt.clt.trainer import CHECKPOINT
from visionclt.runs.config import RunConfig
from visionclt.testing.models import tiny_images


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    where = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    line = [sys.executable, "-m", "torch.distributed.run", *where, *map(str, arguments)]
    return subprocess.Popen(line, env=os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"})


def three_steps():
    "The weights after three batches, of which this rank sees its share."
    data = torch.randn(2, 3, 101, 16, generator=torch.Generator().manual_seed(0))
    whole = TokenBatch(*data, torch.arange(101) % 7 == 0)
    recipe = FastRecipe(
        Settings(features=32, l0=4, batch=101, tokens=303), 3, 16, 0.1, torch.device("cpu"), torch.float32
    )
    with torch.no_grad():
        recipe.initialise(whole)
        recipe.refresh()
    own = slice(ranks.rank(), None, ranks.size())
    for step in range(3):
        recipe.step(TokenBatch(*data[:, :, own].contiguous(), whole.is_cls[own]), step)
    return recipe.weights.state_dict()


def test_two_ranks_make_the_update_of_one_on_the_joined_batch(tmp_path):
    assert torchrun(__file__, tmp_path).wait(300) == 0
    expected = three_steps()
    assert expected["decoders.0"][2].abs().max() > 1e-4
    for rank in (0, 1):
        torch.testing.assert_close(load_file(tmp_path / f"{rank}.safetensors"), dict(expected), atol=1e-6, rtol=1e-4)


def training(tiny, folder, tokens):
    images = tiny_images(folder / "images", per_class=3, labels=["red", "green", "blue"])  # nine, for two ranks
    sizes = ["--features", 64, "--l0", 6, "--batch", 255, "--buffer", 700, "--tokens", tokens, "--device", "cpu"]
    return ["train", "--model", tiny / "model", "--images", images, "--out", folder / "run", *sizes]


def test_ranks_with_unequal_shares_end_cleanly(tiny, tmp_path):
    assert torchrun("-m", "visionclt", *training(tiny, tmp_path, 6000)).wait(300) == 0
    assert load_run(tmp_path / "run").metrics.step.max() == 24 and (tmp_path / "run" / "index.safetensors").exists()


def test_one_rank_resumes_what_two_began(cli, tiny, tmp_path):
    process = torchrun("-m", "visionclt", *(arguments := training(tiny, tmp_path, 50_000)))
    while process.poll() is None and not (tmp_path / "run" / CHECKPOINT).exists():
        time.sleep(0.01)
    process.terminate()
    assert process.wait(120) != 0 and RunConfig.load(tmp_path / "run").id is None
    before = (tmp_path / "run" / "metrics.csv").read_text().splitlines()[:2]
    assert cli(*arguments).status == 0
    assert (tmp_path / "run" / "metrics.csv").read_text().splitlines()[:2] == before
    assert evaluate(tmp_path / "run", images=tmp_path / "images")["explained_variance"] > 0.5


if __name__ == "__main__":
    with ranks.joined(torch.device("cpu")):
        save_file(three_steps(), f"{sys.argv[1]}/{ranks.rank()}.safetensors")


def test_the_compiled_loops_keep_to_omp_num_threads():
    check = "import numba, torch, visionclt.clt.kernels; print(numba.get_num_threads(), torch.get_num_threads())"
    env = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "3"}
    assert subprocess.check_output([sys.executable, "-c", check], env=env, text=True).split() == ["1", "1"]
