"""Recurrent networks that map a window of a series to its next value, and their training.

Weights travel as plain arrays. Each call has its own random generator, so that threads do not
disturb one another's results.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from crimescape.arrays import Floats

# Whether each kind starts with a convolution, and in how many directions its LSTM reads.
_ARCHITECTURES = {"lstm": (False, 1), "bilstm": (False, 2), "cnn-lstm": (True, 1)}
_PROJECTION, _FILTERS, _WIDTH, _DENSE = 8, 16, 16, 16  # small, as a series has few examples
_SUBSEQUENCE = 4  # periods that the convolution turns into one step
DROPOUT = 0.1
_BATCH, _LARGEST_BATCH = 64, 512  # between these, an epoch is 32 batches
_PATIENCE = 10  # epochs without a better validation score
_ROWS_AT_ONCE = 8192  # bounds the memory of a prediction
_FINE_TUNING_PACE = 0.05  # of the learning rate, so that pretrained weights are not lost
_LEARNING_RATES = {"adam": 0.01, "nadam": 0.01, "sgd": 0.05, "rprop": 0.005}


@dataclass(frozen=True)
class Examples:
    """`extras` are known about the value to be forecast, and join at the dense layers."""

    windows: Floats
    extras: Floats
    targets: Floats

    def __len__(self) -> int:
        return len(self.targets)

    @classmethod
    def pooled(cls, parts: Sequence["Examples"], most: int, seed: int) -> "Examples":
        """All the rows, or a random `most` of them."""
        rows = np.random.default_rng(seed).permutation(sum(map(len, parts)))[:most]
        columns = zip(*((part.windows, part.extras, part.targets) for part in parts), strict=True)
        return cls(*(np.concatenate(column)[rows] for column in columns))


@dataclass(frozen=True)
class Training:
    """With `start`, fine-tunes those weights; with `freeze` too, only the dense layers."""

    kind: str
    examples: Examples
    validation: Examples
    optimiser: str
    epochs: int
    seed: int
    start: Mapping[str, Floats] | None = None
    freeze: bool = False


@dataclass(frozen=True)
class Trained:
    """`errors` are absolute, one for each validation example."""

    weights: Mapping[str, Floats]
    epochs: int
    errors: Floats


class Network(nn.Module):
    def __init__(self, kind: str, extras: int) -> None:
        super().__init__()
        self.convolves, directions = _ARCHITECTURES[kind]
        self.embed = nn.Conv1d(1, _FILTERS, 2) if self.convolves else nn.Linear(1, _PROJECTION)
        inputs = _FILTERS * 2 if self.convolves else _PROJECTION
        self.recur = nn.LSTM(inputs, _WIDTH, batch_first=True, bidirectional=directions == 2)
        self.hidden = nn.Linear(_WIDTH * directions + extras, _DENSE)
        self.output = nn.Linear(_DENSE, 1)

    def encode(self, windows: Tensor) -> Tensor:
        if self.convolves:
            whole = nn.functional.pad(windows, (-windows.shape[1] % _SUBSEQUENCE, 0))
            filtered = self.embed(whole.reshape(-1, 1, _SUBSEQUENCE)).relu()
            pooled = torch.maximum(filtered[..., 1:], filtered[..., :-1])
            steps = pooled.reshape(len(windows), -1, _FILTERS * 2)
        else:
            steps = self.embed(windows[..., None])
        _, (last, _) = self.recur(steps)
        return torch.cat(list(last), dim=1)

    def decode(self, code: Tensor, extras: Tensor) -> Tensor:
        value: Tensor = self.output(self.hidden(torch.cat([code, extras], dim=1)).relu())
        return value[:, 0]

    def forward(self, windows: Tensor, extras: Tensor) -> Tensor:
        return self.decode(self.encode(windows), extras)

    def arrays(self) -> dict[str, Floats]:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}


@contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to share among threads; each area gets a thread instead."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def _tensor(values: Floats) -> Tensor:
    return torch.as_tensor(np.array(values, np.float32), device=device())


def restored(kind: str, extras: int, weights: Mapping[str, Floats]) -> Network:
    """Extras that the weights have not met start with no effect."""
    network, known = Network(kind, extras), dict(weights)
    new = network.hidden.in_features - known["hidden.weight"].shape[1]
    known["hidden.weight"] = np.pad(known["hidden.weight"], ((0, 0), (0, new)))
    network.load_state_dict({name: torch.tensor(value) for name, value in known.items()})
    return network.to(device())


def blank_weights(kind: str, extras: int) -> dict[str, Floats]:
    """Arrays of the names and shapes that such a network has."""
    return Network(kind, extras).arrays()


def _fresh(kind: str, extras: int, random: torch.Generator) -> Network:
    """PyTorch's own initial weights, from our generator."""
    network = Network(kind, extras)
    for layer in network.children():
        inputs = _WIDTH if layer is network.recur else next(layer.parameters())[0].numel()
        for values in layer.parameters():
            nn.init.uniform_(values, -(inputs**-0.5), inputs**-0.5, random)
    return network.to(device())


@torch.no_grad()
def predict(network: Network, windows: Floats, extras: Floats) -> Floats:
    parts = zip(
        *(torch.split(_tensor(each), _ROWS_AT_ONCE) for each in (windows, extras)), strict=True
    )
    return torch.cat([network(*part) for part in parts]).cpu().numpy()


def _optimiser(name: str, parameters: list[nn.Parameter], pace: float) -> torch.optim.Optimizer:
    rate = _LEARNING_RATES[name] * pace
    match name:
        case "adam":
            return torch.optim.Adam(parameters, rate, fused=True)
        case "nadam":
            return torch.optim.NAdam(parameters, rate)
        case "sgd":
            return torch.optim.SGD(parameters, rate, momentum=0.9)
    return torch.optim.Rprop(parameters, rate, step_sizes=(1e-6, 1))


class _Run:
    def __init__(self, job: Training) -> None:
        self.random = torch.Generator().manual_seed(job.seed)
        extras, start = job.examples.extras.shape[1], job.start
        self.network = network = (
            restored(job.kind, extras, start) if start else _fresh(job.kind, extras, self.random)
        )
        self.frozen = bool(start) and job.freeze
        layers = [network.hidden, network.output] if self.frozen else [network]
        self.optimiser = _optimiser(
            job.optimiser,
            [values for layer in layers for values in layer.parameters()],
            _FINE_TUNING_PACE if start else 1,
        )
        self.rows, self.held = self._prepared(job.examples), self._prepared(job.validation)
        # Rprop goes by the gradient's sign, which batches and dropout would turn into noise.
        whole = job.optimiser == "rprop"
        rows, self.dropout = len(job.examples), 0 if whole else DROPOUT
        self.batch = rows if whole else min(max(_BATCH, rows // 32), _LARGEST_BATCH)

    @torch.no_grad()
    def _prepared(self, examples: Examples) -> tuple[Tensor, ...]:
        """Frozen layers give the same output in every epoch, so they run once."""
        windows = _tensor(examples.windows)
        first = self.network.encode(windows) if self.frozen and len(windows) else windows
        return first, _tensor(examples.extras), _tensor(examples.targets)

    def _errors(self, rows: Sequence[Tensor], dropout: float) -> Tensor:
        first, extras, targets = rows
        code = first if self.frozen else self.network.encode(first)
        if dropout:
            kept = torch.rand(code.shape, generator=self.random) >= dropout
            code = code * (kept / (1 - dropout)).to(code.device)
        return self.network.decode(code, extras) - targets

    def epoch(self) -> None:
        order = torch.randperm(len(self.rows[0]), generator=self.random)
        for rows in torch.split(order, self.batch):
            self.optimiser.zero_grad()
            errors = self._errors([each[rows] for each in self.rows], self.dropout)
            torch.autograd.backward(errors.square().mean())
            self.optimiser.step()

    @torch.no_grad()
    def validate(self) -> Floats:
        return self._errors(self.held, 0).abs().cpu().numpy()


def train(job: Training) -> Trained:
    """The weights with the least validation error, which may be those that it started from."""
    run = _Run(job)
    best = Trained(run.network.arrays(), 0, run.validate())
    for epoch in range(1, job.epochs + 1):
        run.epoch()
        errors = run.validate()
        if errors @ errors < best.errors @ best.errors:
            best = Trained(run.network.arrays(), epoch, errors)
        elif epoch - best.epochs >= _PATIENCE:
            break
    return replace(best, epochs=epoch)
