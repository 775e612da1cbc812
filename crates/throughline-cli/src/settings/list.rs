use serde::{Deserialize, Deserializer, de::Error};

/// Reads a list that narrows a choice. An empty one would narrow nothing, which is the opposite of
/// what it seems to say.
pub(super) fn not_empty<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<String>, D::Error> {
    let list = Vec::deserialize(deserializer)?;
    match list.is_empty() {
        true => Err(D::Error::custom(
            "an empty list would choose everything; name what is meant, or remove the key",
        )),
        false => Ok(list),
    }
}
