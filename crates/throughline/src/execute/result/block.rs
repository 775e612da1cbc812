use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use super::{media, redact};
use crate::{json, plan::Secret};

pub(super) const WITHHELD: &str =
    "A file is not shown, since it may hold one of this server's credentials.";

/// Whether a file of this size stays within a budget once it is base64.
pub(super) fn fits(bytes: usize, budget: usize) -> bool {
    bytes.div_ceil(3) * 4 <= budget
}

/// What stands in for a file that is too large to send. Its name is among the result's headers.
pub(super) fn left_out(media_type: &str, bytes: impl std::fmt::Display) -> String {
    format!(
        "The result is a file of {bytes} bytes of {media_type}. It is too large to include, so its content is left out."
    )
}

/// One element of a result's `content`.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(
    tag = "type",
    rename_all = "lowercase",
    rename_all_fields = "camelCase"
)]
pub(crate) enum Block {
    Text {
        text: String,
    },
    Image {
        data: String,
        mime_type: String,
    },
    Audio {
        data: String,
        mime_type: String,
    },
    Resource {
        resource: Resource,
    },
    /// Only the server adds these, for a resource that it has.
    #[serde(rename = "resource_link", skip_deserializing)]
    Link {
        uri: String,
        name: String,
    },
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Resource {
    uri: String,
    mime_type: String,
    #[serde(flatten)]
    data: ResourceData,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum ResourceData {
    Text(String),
    Blob(String),
}

impl Block {
    /// An image block, if the bytes are of a format that models take.
    pub(super) fn image(bytes: &[u8]) -> Option<Self> {
        let mime_type = media::image_type(bytes)?.to_owned();
        Some(Self::Image {
            data: BASE64_STANDARD.encode(bytes),
            mime_type,
        })
    }

    pub(super) fn audio(mime_type: String, bytes: &[u8]) -> Self {
        Self::Audio {
            data: BASE64_STANDARD.encode(bytes),
            mime_type,
        }
    }

    pub(super) fn resource(uri: String, mime_type: String, bytes: &[u8]) -> Self {
        let data = match str::from_utf8(bytes) {
            Ok(text) if media::Media::parse(&mime_type).is_text() => {
                ResourceData::Text(text.to_owned())
            }
            _ => ResourceData::Blob(BASE64_STANDARD.encode(bytes)),
        };
        Self::Resource {
            resource: Resource {
                uri,
                mime_type,
                data,
            },
        }
    }

    /// The block as one of a resource's `contents`. An embedded resource keeps its own URI and type.
    pub(crate) fn into_contents(self, uri: &str, text_type: &str) -> Option<Resource> {
        let (mime_type, data) = match self {
            Self::Text { text } => (text_type.to_owned(), ResourceData::Text(text)),
            Self::Image { data, mime_type } | Self::Audio { data, mime_type } => {
                (mime_type, ResourceData::Blob(data))
            }
            Self::Resource { resource } if !resource.uri.is_empty() => return Some(resource),
            Self::Resource { resource } => (resource.mime_type, resource.data),
            Self::Link { .. } => return None,
        };
        let uri = uri.to_owned();
        Some(Resource {
            uri,
            mime_type,
            data,
        })
    }

    /// Its text, if it is a text block or a text resource.
    pub(in crate::execute) fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Text { text } => Some(text),
            Self::Resource { resource } => match &mut resource.data {
                ResourceData::Text(text) => Some(text),
                ResourceData::Blob(_) => None,
            },
            Self::Image { .. } | Self::Audio { .. } | Self::Link { .. } => None,
        }
    }

    /// Replaces a file that does not fit a budget with its description. An image stays, since a model
    /// looks at it and does not read its base64.
    pub(in crate::execute) fn leave_out_file(&mut self, budget: usize) {
        let (data, media_type, name) = match &*self {
            Self::Audio { data, mime_type } => (data, mime_type, String::new()),
            Self::Resource {
                resource:
                    Resource {
                        uri,
                        mime_type,
                        data: ResourceData::Blob(data),
                    },
            } => (data, mime_type, format!("{uri}: ")),
            _ => return,
        };
        if data.len() > budget {
            let bytes = data.trim_end_matches('=').len() * 3 / 4;
            let text = name + &left_out(media_type, bytes);
            *self = Self::Text { text };
        }
    }

    /// Replaces the secrets in text. Bytes cannot be edited without damage, so a file that holds
    /// a secret is withheld.
    pub(super) fn redact(&mut self, secrets: &[Secret]) {
        let text = |text: &mut String| redact::text(secrets, text);
        let base64 = match self {
            Self::Text { text: own } | Self::Link { uri: own, .. } => return text(own),
            Self::Image { data, mime_type } | Self::Audio { data, mime_type } => {
                text(mime_type);
                data
            }
            Self::Resource { resource } => {
                text(&mut resource.uri);
                text(&mut resource.mime_type);
                match &mut resource.data {
                    ResourceData::Text(own) => return text(own),
                    ResourceData::Blob(data) => data,
                }
            }
        };
        let bytes = BASE64_STANDARD.decode(base64);
        if !bytes.is_ok_and(|bytes| !redact::is_in(secrets, &bytes)) {
            *self = Self::Text {
                text: WITHHELD.into(),
            };
        }
    }

    pub(super) fn size_hint(&self) -> usize {
        match self {
            Self::Text { text } => json::room_for_string(text),
            other => other.data().len() + 256,
        }
    }

    /// Its text, its base64 or its link.
    pub(super) fn data(&self) -> &str {
        match self {
            Self::Text { text: data }
            | Self::Link { uri: data, .. }
            | Self::Image { data, .. }
            | Self::Audio { data, .. }
            | Self::Resource {
                resource:
                    Resource {
                        data: ResourceData::Text(data) | ResourceData::Blob(data),
                        ..
                    },
            } => data,
        }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        if let Self::Text { text } = self {
            out.extend_from_slice(br#"{"type":"text","text":"#);
            json::write_string(out, text);
            out.push(b'}');
        } else {
            serde_json::to_writer(out, self).expect("writing strings to memory cannot fail");
        }
    }
}
