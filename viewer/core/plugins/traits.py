"""What a plugin may say of itself in `traits`. The host asks for these, never for a name."""

from viewer.core.plugins.contracts import Container, Payload, Plugin

# Of a container
TF_RECORD = "tf-record"  # TensorFlow's TFRecordDataset reads its files
SELF_CONTAINED = "self-contained"  # a file is its frames end to end, and each stands alone

# Of a payload
TF_EXAMPLE = "tf-example"  # TensorFlow parses it as an Example
FEATURE_LISTS = "feature-lists"  # its steps are the feature lists of a SequenceExample
STEPS = "steps"  # its records are best read step by step
IRREGULAR = "irregular"  # it leaves out what is zero or unchanged, so a rare feature is not odd
SUMMARIES = "summaries"  # it has a `step`, and TensorBoard's tags under summary/
MXNET_LABEL = "mxnet-label"  # its `label` may hold boxes, in the layout of im2rec
SCHEMA = "schema"  # a schema names its fields; each column costs a pass of Python
TEXT = "text"  # it is plain text, not a message


def has(plugin: Plugin | None, trait: str) -> bool:
    return isinstance(plugin, Container | Payload) and trait in plugin.traits


def of(*plugins: Plugin | None) -> frozenset[str]:
    """Those of a container and its payload together."""
    known = (one for one in plugins if isinstance(one, Container | Payload))
    return frozenset(trait for one in known for trait in one.traits)
