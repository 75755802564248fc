"""Prints, as JSON, what Python's own readers make of a policy file and of its ONNX model.

usage: evaluate.py POLICY MODEL ROWS.json
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from safetensors import safe_open


def by_safetensors(path: str, rows: list[list[float]]) -> object:
    with safe_open(path, framework="numpy") as policy:
        normalisation = json.loads(policy.metadata()["normalisation"])
        values = (np.array(rows, np.float32) - np.float32(normalisation["offset"])) * np.float32(normalisation["scale"])
        for layer in range(sum(name.startswith("layers.") for name in policy.keys()) // 2):
            if layer > 0:
                values = np.maximum(values, 0)
            values = values @ policy.get_tensor(f"layers.{layer}.weight") + policy.get_tensor(f"layers.{layer}.bias")
    return values.ravel().tolist()


def main() -> None:
    policy, model, rows_path = sys.argv[1:]
    rows = json.loads(Path(rows_path).read_text())
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    (values,) = session.run(["values"], {"features": np.array(rows, np.float32)})
    found = {
        "onnx": values.ravel().tolist(),
        "safetensors": by_safetensors(policy, rows),
        "metadata": session.get_modelmeta().custom_metadata_map,
    }
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
