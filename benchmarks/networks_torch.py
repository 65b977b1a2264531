"""The two papers' networks in eager PyTorch, for `benchmarks.networks` to run in its own process.

It reads the name of a task from each line of its input, and answers with the task's CPU seconds.
"""

import sys
from copy import deepcopy
from itertools import pairwise
from time import process_time

import numpy as np
import torch
from torch import nn
from torch.nn import functional


def train_variational(x, y):
    layers = [
        ((0.1 * torch.randn(shape)).requires_grad_(), torch.full(shape, -5.0, requires_grad=True))
        for shape in pairwise((x.shape[1], 64, 64, 1))
    ]
    optimiser = torch.optim.Adam([part for layer in layers for part in layer], lr=0.01)
    for _ in range(1000):
        hidden, kl = x, 0
        for depth, (mean, log_variance) in enumerate(layers):
            weight = mean + (log_variance / 2).exp() * torch.randn_like(mean)
            hidden = (hidden.relu() if depth else hidden) @ weight
            kl = kl + (log_variance.exp() + mean**2 - 1 - log_variance).sum() / 2
        loss = functional.binary_cross_entropy_with_logits(hidden[:, 0], y, reduction="sum")
        optimiser.zero_grad()
        (loss + kl).backward()
        optimiser.step()


def dropout_network(inputs):
    layers = []
    for units_in, units in pairwise((inputs, 32, 16)):
        layers += [
            nn.Linear(units_in, units),
            nn.BatchNorm1d(units),
            nn.LeakyReLU(),
            nn.Dropout(0.3),
        ]
    return nn.Sequential(*layers, nn.Linear(16, 2))


def train_dropout(x, y):
    network, y, held = dropout_network(x.shape[1]), y.long(), len(x) // 5
    optimiser = torch.optim.Adam(network.parameters(), lr=0.005, weight_decay=1e-4)
    loss_of, lowest, best = nn.CrossEntropyLoss(len(y) / (2 * y.bincount())), float("inf"), None
    for _ in range(77):
        network.train()
        for rows in (held + torch.randperm(len(x) - held)).split(128):
            optimiser.zero_grad()
            loss_of(network(x[rows]), y[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            loss = loss_of(network.eval()(x[:held]), y[:held])
        if loss < lowest:
            lowest, best = loss, deepcopy(network.state_dict())
    return best


def fifty_passes(network, x):
    with torch.no_grad():
        risks = torch.stack([network(x).softmax(dim=1)[:, 1] for _ in range(50)])
    return risks.mean(dim=0), risks.std(dim=0)


def main():
    torch.set_num_threads(1)
    data = {name: torch.tensor(array).float() for name, array in np.load(sys.argv[1]).items()}
    scorer = dropout_network(data["many"].shape[1]).eval()
    for layer in scorer:
        layer.train(isinstance(layer, nn.Dropout))
    tasks = {
        "variational": lambda: train_variational(data["wdbc_x"], data["wdbc_y"]),
        "dropout": lambda: train_dropout(data["teddy_x"], data["teddy_y"]),
        "many": lambda: fifty_passes(scorer, data["many"]),
        "one": lambda: [fifty_passes(scorer, row[None]) for row in data["many"][:100]],
    }
    for line in sys.stdin:
        start = process_time()
        tasks[line.strip()]()
        print(process_time() - start, flush=True)


if __name__ == "__main__":
    main()
