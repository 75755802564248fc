"""Time one Double DQN update in plain PyTorch, at the shape of Go's BenchmarkPopulation."""

import copy
import time

import torch

INPUTS, HIDDEN, ACTIONS, BATCH = 13, 64, 3, 128


def microseconds_per_update(device: str, updates: int = 1000) -> float:
    """Return the mean time, on one fixed batch: the peer is spared the drawing."""
    online = torch.nn.Sequential(
        torch.nn.Linear(INPUTS, HIDDEN),
        torch.nn.ReLU(),
        torch.nn.Linear(HIDDEN, HIDDEN),
        torch.nn.ReLU(),
        torch.nn.Linear(HIDDEN, ACTIONS),
    ).to(device)
    target = copy.deepcopy(online)
    optimiser = torch.optim.Adam(online.parameters(), lr=1e-3)
    states, next_states = torch.randn(2, BATCH, INPUTS, device=device)
    rewards = torch.randn(BATCH, 1, device=device)
    actions = torch.randint(ACTIONS, (BATCH, 1), device=device)

    def run(count: int) -> None:
        for _ in range(count):
            with torch.no_grad():
                best = online(next_states).argmax(1, keepdim=True)
                goals = rewards + 0.9 * target(next_states).gather(1, best)
            loss = torch.nn.functional.mse_loss(online(states).gather(1, actions), goals)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        if device == "cuda":
            torch.cuda.synchronize()

    run(50)
    began = time.perf_counter()
    run(updates)
    return (time.perf_counter() - began) / updates * 1e6


def main() -> None:
    """Print a line for each device that there is."""
    torch.set_num_threads(1)
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        print(f"PyTorch {torch.__version__} on {device}: {microseconds_per_update(device):.0f} µs an update")


if __name__ == "__main__":
    main()
