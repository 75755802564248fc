"""Set the forecaster's pinball loss beside seasonal-naive's and Chronos-Bolt's. bench/run.sh runs this."""

import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import NormalDist, geometric_mean, mean
from typing import Any

import numpy as np
import torch
from chronos import BaseChronosPipeline

SHARED = Path(sys.argv[1])
MODEL = "amazon/chronos-bolt-small"
# The quantiles that all three give, and the one that a policy lives by.
BODY, TAIL = [0.1, 0.3, 0.5, 0.7, 0.8, 0.9], 0.99
DAY, CONTEXT = 288, 2048
# Chronos is slow, so all are scored on every so many test rows. This number does not divide the hour.
STRIDE = 7


def tideline(job: Path, table: Path, preset: str) -> tuple[dict[str, Any], int]:
    """Return the forecasts at every row, and the number of test rows."""
    with tempfile.TemporaryDirectory() as out:
        flags = [f"--set=agent.{key}" for key in (f"preset={preset}", "updates=0", "export=planner")]
        subprocess.run(["bin/tideline", "train", job, "--out", out, *flags], capture_output=True, check=True)
        tool = ["go", "run", "./internal/tools/forecastbench", f"{out}/policy.safetensors", str(table)]
        card = json.loads(Path(out, "scorecard.json").read_text())
        return json.loads(subprocess.run(tool, capture_output=True, check=True).stdout), card["test"]["rows"]


def seasonal_naive(loads: Any, rows: Any, lead: int) -> Any:
    """Yesterday's load, plus the quantiles of that guess's errors before the test."""
    errors = loads[DAY : rows[0]] - loads[: rows[0] - DAY]
    return loads[rows + lead - DAY, None] + np.quantile(errors, [*BODY, TAIL])


def chronos(pipeline: Any, loads: Any, rows: Any, lead: int) -> Any:
    """It gives nothing above 0.9, so its tail is carried on from there as a normal one would go."""
    contexts = torch.tensor(np.stack([loads[row + 1 - CONTEXT : row + 1] for row in rows]), dtype=torch.float32)
    parts = [pipeline.predict_quantiles(part, lead, BODY)[0][:, -1] for part in contexts.split(32)]
    body = torch.cat(parts).numpy()
    median, ninety = body[:, BODY.index(0.5)], body[:, -1]
    stretch = NormalDist().inv_cdf(TAIL) / NormalDist().inv_cdf(0.9)
    return np.column_stack([body, median + stretch * (ninety - median)])


def main() -> None:
    torch.set_num_threads(1)
    pipeline = BaseChronosPipeline.from_pretrained(MODEL, device_map="cpu")
    odds = np.array([*BODY, TAIL])
    scores: dict[str, list[tuple[float, float, float, float]]] = defaultdict(list)
    for table in sorted((SHARED / "traces/services").glob("*.parquet")):
        job = SHARED / f"bench/services/{table.stem}-vms.yaml"
        forecasts = {}
        for name, preset in (("Tideline, pretrained", "instant"), ("Tideline, fine-tuned", "default")):
            own, tested = tideline(job, table, preset)
            loads, lead = np.array(own["loads"]), own["lead"]
            rows = np.arange(len(loads) - tested, len(loads) - lead, STRIDE)
            columns = [own["odds"].index(p) for p in odds]
            forecasts[name] = np.array(own["bands"])[rows][:, columns], own["seconds"]
        began = time.perf_counter()
        forecasts["seasonal-naive"] = seasonal_naive(loads, rows, lead), (time.perf_counter() - began) / len(rows)
        began = time.perf_counter()
        forecasts[MODEL] = chronos(pipeline, loads, rows, lead), (time.perf_counter() - began) / len(rows)

        for name, (quantiles, seconds) in forecasts.items():
            misses = loads[rows + lead, None] - quantiles
            pinball = np.maximum(odds * misses, (odds - 1) * misses).mean(0) / loads[rows + lead].mean()
            scores[name].append((pinball[:-1].mean(), pinball[-1], (misses[:, -1] > 0).mean(), seconds))

    print(
        "\n| forecaster | loss from 0.1 to 0.9 | loss at 0.99 | rows above that | µs a forecast |\n" + "|---" * 5 + "|"
    )
    for name, services in scores.items():
        body, tail, above, times = zip(*services, strict=True)
        losses = f"{geometric_mean(body):.2%} | {geometric_mean(tail):.3%}"
        print(f"| {name} | {losses} | {mean(above):.1%} | {1e6 * mean(times):,.1f} |")


if __name__ == "__main__":
    main()
