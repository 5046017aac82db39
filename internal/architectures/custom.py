"""Models of kinds that the libraries lack, written as their users write them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision import ops


class Recommender(nn.Module):
    """Bags of embeddings and their pairwise products, as in DLRM, with bucketed and hashed features."""

    bounds: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.bags = nn.ModuleList(nn.EmbeddingBag(50, 8, mode=mode, padding_idx=0) for mode in ("sum", "mean", "max"))
        self.buckets, self.bottom = nn.Embedding(6, 8), nn.Linear(4, 8)
        self.cross, self.top = nn.Bilinear(8, 8, 8), nn.Linear(23, 1)
        self.register_buffer("bounds", torch.linspace(-1, 1, 5))

    def forward(self, dense: Tensor, ids: Tensor) -> Tensor:
        x = self.bottom(dense.abs().log1p()).relu()
        bucketed = self.buckets(torch.bucketize(dense[:, 0], self.bounds))
        fields = torch.stack([x, bucketed, *(bag(ids * 31 % 50) for bag in self.bags)], 1)
        rows, columns = torch.triu_indices(5, 5, 1)
        products = (fields @ fields.mT)[:, rows, columns]
        similar = F.cosine_similarity(fields, x[:, None], dim=-1)
        result: Tensor = self.top(torch.cat([self.cross(x, bucketed), products, similar], 1)).sigmoid()
        return result


class Forecaster(nn.Module):
    """A dilated causal convolution and each kind of recurrence, with a decoder that feeds itself."""

    def __init__(self) -> None:
        super().__init__()
        self.causal = nn.utils.parametrizations.weight_norm(nn.Conv1d(3, 8, 3, dilation=2))
        self.gru = nn.GRU(8, 4, 2, batch_first=True, bidirectional=True)
        self.rnn, self.lstm = nn.RNN(8, 8, batch_first=True), nn.LSTM(8, 12, batch_first=True, proj_size=8)
        self.cell, self.gate, self.head = nn.LSTMCell(3, 8), nn.GRUCell(8, 8), nn.Linear(8, 3)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        centre = x.median(1, keepdim=True).values
        x = (x - centre) / x.std(1, keepdim=True)
        h = F.prelu(self.causal(F.pad(x.diff(dim=1).mT, (4, 0), mode="replicate")), x.new_full((1,), 0.1)).mT
        h = self.lstm(self.rnn(self.gru(h)[0])[0])[0]
        y, state, steps = x[:, -1], (h[:, -1], h.mean(1)), []
        for _ in range(3):
            state = self.cell(y, state)
            y = self.head(self.gate(*state))
            steps.append(y)
        forecast = torch.stack(steps, 1).cumsum(1) + centre
        return forecast, forecast.quantile(0.75, 1)


class PointCloud(nn.Module):
    """Convolution over the edges of a graph of nearest neighbours, and pooling into voxels."""

    def __init__(self) -> None:
        super().__init__()
        self.edge, self.norm, self.head = nn.Linear(6, 8), nn.InstanceNorm1d(8, affine=True), nn.Linear(8, 4)

    def forward(self, points: Tensor) -> Tensor:
        nearest = torch.cdist(points, points).topk(4, largest=False).indices
        around = points[torch.arange(points.size(0))[:, None, None], nearest]
        centres = points[:, :, None].expand_as(around)
        x = self.edge(torch.cat([around - centres, torch.linalg.cross(around, centres)], -1)).amax(2)
        x = F.mish(self.norm(x.mT).mT)
        voxels = ((points > 0).long() << torch.arange(3)).sum(-1, keepdim=True).expand_as(x)
        pooled = x.new_zeros(x.size(0), 8, 8).scatter_reduce(1, voxels, x, "mean", include_self=False)
        result: Tensor = self.head(pooled.logsumexp(1))
        return result


class Detector(nn.Module):
    """Proposals, their suppression and their pooled features, as in Faster R-CNN, for the first image."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.proposals = nn.Conv2d(3, 8, 4, 4), nn.Conv2d(8, 5, 3, padding=1)
        self.head = nn.Linear(72, 3)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.stem(x)
        raw = self.proposals(features)[0].flatten(1).T
        boxes = ops.box_convert(raw[:, :4].sigmoid() * torch.tensor([32, 32, 20, 20]), "cxcywh", "xyxy")
        scores = raw[:, 4]
        boxes = boxes[ops.nms(boxes, scores, 0.6)]
        adaptive = ops.roi_align(features, [boxes], 3, 0.25)
        aligned = ops.roi_align(features, [boxes], 3, 0.25, sampling_ratio=2, aligned=True)
        return boxes, self.head(adaptive.flatten(1)), aligned
