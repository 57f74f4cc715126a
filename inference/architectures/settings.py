"""Each architecture's settings. The defaults are its paper's, where the paper gives one.

The field names are command options and keys of `TrainedModel.settings`, so they never change.
"""

from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import Field

from core.validation import Line, StrictModel

Ablation = Literal["shift-loss", "cross-operator", "coherence", "pointer"]
ABLATIONS = get_args(Ablation)


def define_number(default: Any, description: str, maximum: float, minimum: float = 1) -> Any:
    return Field(default=default, description=description, ge=minimum, le=maximum)


def define_rate(default: float, description: str) -> Any:
    return Field(default=default, description=description, gt=0, le=1)


class Settings(StrictModel):
    """The settings of the GPT-2 baseline, which the other architectures extend."""

    title: ClassVar[str] = "GPT-2"
    class_path: ClassVar[str] = "inference.architectures.gpt2.GPT2Model"

    decoder: Line = Field(default="openai-community/gpt2", description="Pretrained language model")
    epochs: int = define_number(3, "Passes over the training set", 1_000)
    batch_size: int = define_number(16, "Examples per step", 4_096)
    learning_rate: float = define_rate(3e-5, "Initial value; it decays linearly to 0")
    source_length: int = define_number(256, "Maximum input tokens", 8_192, 8)
    target_length: int = define_number(48, "Maximum response tokens", 2_048, 2)
    beams: int = define_number(3, "Beam width for generation", 16)
    seed: int = define_number(42, "For shuffling, dropout and initialization", 2**31 - 1, 0)
    precision: Literal["auto", "float32"] = Field(
        default="auto", description="auto trains in bfloat16 where the GPU has it; or float32"
    )

    @property
    def pretrained_names(self) -> dict[str, str]:
        """The hub name or directory of each pretrained component, by role."""
        return self.model_dump(include={"decoder", "encoder"})


class MultiGenSettings(Settings):
    title = "MultiGen"
    class_path = "inference.architectures.multigen.model.MultiGenModel"

    source_length: int = define_number(32, "Maximum input tokens", 8_192, 8)
    target_length: Annotated[int, Field(ge=2, le=2_048)] | Literal["auto"] = Field(  # type: ignore[assignment]
        default="auto", description="Maximum response tokens: auto fits the references; paper 16"
    )
    gamma: float = define_number(0.5, "Discount on a concept's score along an edge", 1, 0)
    gate_weight: float = define_number(3, "Weight of the gate loss (alpha)", 1_000, 0)
    edge_weight: float = define_number(1, "Weight of the edge loss (beta)", 1_000, 0)


class C2T2Settings(Settings):
    title = "C2T2"
    class_path = "inference.architectures.c2t2.model.C2T2Model"

    epochs: int = define_number(10, "Passes over the training set", 1_000)
    batch_size: int = define_number(32, "Examples per step", 4_096)
    learning_rate: float = define_rate(5e-5, "Initial value; it decays linearly to 0")
    target_length: int = define_number(64, "Maximum tokens of a response or input turn", 2_048, 2)
    beams: int = define_number(1, "Beam width for generation", 16)
    gold_decay: float = define_number(1e-5, "Gold knowledge share is exp(-step × this)", 100, 0)
    encoder: Line = Field(default="google-bert/bert-base-uncased", description="BERT-like model")
    pair_length: int = define_number(96, "Maximum tokens of context plus candidate", 512, 8)
    selector_epochs: int = define_number(5, "The selector's passes over the training set", 1_000)
    selector_batch_size: int = define_number(4, "Turns per step of the selector", 4_096)
    encoder_rate: float = define_rate(1e-5, "Peak learning rate of the encoder")
    selector_rate: float = define_rate(1e-4, "Peak learning rate of the selector's other layers")
    shift_weight: float = define_number(0.5, "Weight of the shifting constraint (lambda)", 1_000, 0)
    link_above: float = define_number(0.1, "Tf-idf cosine above which candidates are linked", 1, 0)
    without: list[Ablation] = Field(default=[], description="Components to ablate")


ARCHITECTURES = {"gpt2": Settings, "multigen": MultiGenSettings, "c2t2": C2T2Settings}
