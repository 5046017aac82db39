"""Exports a BERT-like model that gives unit vectors by mean pooling, with its WordPiece vocabulary.

    python export.py                  # the untrained model beside this file, and what the tests expect of it
    python export.py sentence-transformers/all-MiniLM-L6-v2 minilm.pt2   # a folder, or a name to download

It needs torch and transformers.
"""

import argparse
import json
import string
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizer, PreTrainedTokenizerBase

HERE = Path(__file__).parent
TEXTS = [
    "The gopher is running, isn't it?",
    "Crème brûlée, naïve façade; ÅNGSTRÖM, İstanbul, Straße, ΟΔΟΣ",
    "cafe\u0301 \ufb01n \uff21",
    "我爱北京abc。がんばって 한국어",
    "",
    " \t\n",
    "zero\u200bwidth\x00\ufffd\x85 no\u00a0break\u2028line \ue000",
    "$5+x^2=`y` «a»—b 🙂 go🙂",
    "a [SEP] b[MASK]c [sep] [SEP",
    "a" * 100,
    "a" * 101 + " go",
    "the running gophers " * 200,
]


class Embedder(nn.Module):
    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return nn.functional.normalize((states * mask[..., None]).sum(1))


def small_tokenizer(lowercase: bool) -> PreTrainedTokenizerBase:
    letters = [*string.ascii_letters, *string.digits, *"éßοδσςかんはって한\u0307"]
    words = ["the", "gopher", "is", "run", "##ning", "it", "creme", "brule", "naive", "cafe", *"我爱京。«—"]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *letters, *words]
    pieces += ["##" + letter for letter in letters]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    return BertTokenizer(vocab=vocabulary, do_lower_case=lowercase, model_max_length=128)


def describe(tokenizer: PreTrainedTokenizerBase) -> str:
    """Returns the tokenizer as its tokenizer.json would have it."""
    return str(tokenizer.backend_tokenizer.to_str())


def export(encoder: nn.Module, tokenizer: PreTrainedTokenizerBase, path: Path) -> None:
    longest = min(tokenizer.model_max_length, encoder.config.max_position_embeddings)
    dims = {0: torch.export.Dim("batch", max=1024), 1: torch.export.Dim("length", max=longest)}
    example = (torch.ones(2, 8, dtype=torch.int64), torch.ones(2, 8, dtype=torch.int64))
    program = torch.export.export(Embedder(encoder).eval(), example, dynamic_shapes=(dims, dims))
    for node in program.graph.nodes:
        node.meta = {"val": node.meta.get("val")}  # the rest is large, and names this machine's folders
    torch.export.save(program, path, extra_files={"tokenizer.json": describe(tokenizer)})


def record(encoder: nn.Module) -> None:
    """Writes what transformers makes of each text alone."""
    uncased, cased, cases = small_tokenizer(True), small_tokenizer(False), []
    (HERE / "testdata/cased.json").write_text(describe(cased) + "\n")
    for text in TEXTS:
        ids = uncased(text, truncation=True, return_tensors="pt").input_ids
        vector = Embedder(encoder).eval()(ids, torch.ones_like(ids))[0]
        case = {"Text": text, "IDs": ids[0].tolist(), "CasedIDs": cased(text, truncation=True).input_ids}
        cases.append(json.dumps(case | {"Vector": [round(x, 7) for x in vector.tolist()]}))
    (HERE / "testdata/cases.json").write_text("[\n" + ",\n".join(cases) + "\n]\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", help="what from_pretrained takes")
    parser.add_argument("output", nargs="?", type=Path, default=Path("model.pt2"))
    args = parser.parse_args()
    if args.name:
        export(AutoModel.from_pretrained(args.name), AutoTokenizer.from_pretrained(args.name), args.output)
        return
    torch.manual_seed(0)
    tokenizer = small_tokenizer(True)
    sizes = {"hidden_size": 24, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(tokenizer), max_position_embeddings=128, initializer_range=0.2, **sizes)
    encoder = BertModel(config, add_pooling_layer=False)
    export(encoder, tokenizer, HERE / "small.pt2")
    record(encoder)


if __name__ == "__main__":
    main()
