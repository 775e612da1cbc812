//! Secrets, which the settings name and never hold.

use std::env;

use super::purpose::Purpose;

/// The value of an environment variable. It may be empty only if nothing will be called.
pub(crate) fn secret(variable: &str, purpose: Purpose) -> Result<String, String> {
    let is_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
    if variable.is_empty() || !variable.chars().all(is_name) {
        // The user may have written the secret itself here, so the message does not repeat it.
        return Err("a credential must be the name of an environment variable, such as API_TOKEN, with no `$`, and not its value".into());
    }
    // A value that was read from a file often ends in a line break.
    let value = env::var(variable).unwrap_or_default().trim().to_owned();
    if value.is_empty() && purpose.makes_calls() {
        return Err(format!(
            "the environment variable {variable} is not set, or is empty"
        ));
    }
    Ok(value)
}
