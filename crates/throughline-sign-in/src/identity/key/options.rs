use http::{HeaderName, HeaderValue, header::AUTHORIZATION};
use url::Url;

const MOST_KEY_BYTES: usize = 4096;

/// How an API takes the tokens that it gives to each of its users, for
/// [`SignIn::with_personal_key`](crate::SignIn::with_personal_key).
///
/// ```
/// use throughline_sign_in::PersonalKey;
///
/// let gitea = PersonalKey::new("userGetCurrent", "login")
///     .prefix("token ")
///     .help_url("https://git.example.com/user/settings/applications");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PersonalKey {
    check: String,
    subject: String,
    header: String,
    prefix: Option<String>,
    help_url: Option<String>,
}

impl PersonalKey {
    /// `check` names a read-only operation that needs no argument, and says whose key it was sent. It need not
    /// be published. `subject` is the field of its answer that names the person, such as `login` or
    /// `data.user.id`. The whole answer gives the claims.
    pub fn new(check: impl Into<String>, subject: impl Into<String>) -> Self {
        Self {
            check: check.into(),
            subject: subject.into(),
            header: "Authorization".into(),
            prefix: None,
            help_url: None,
        }
    }

    /// The header in which the API takes a key. Default: `Authorization`.
    pub fn header(mut self, name: impl Into<String>) -> Self {
        self.header = name.into();
        self
    }

    /// What goes before the key there. Default: `Bearer ` in `Authorization`, and nothing in another header.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = Some(prefix.into());
        self
    }

    /// The page on which people make a key. The consent page links to it.
    pub fn help_url(mut self, url: impl Into<String>) -> Self {
        self.help_url = Some(url.into());
        self
    }

    pub(super) fn checked(self) -> Result<Format, String> {
        let header = HeaderName::try_from(&self.header)
            .map_err(|_| format!("`header`: `{}` is not a header's name", self.header))?;
        let usual = if header == AUTHORIZATION {
            "Bearer "
        } else {
            ""
        };
        let prefix = self.prefix.unwrap_or_else(|| usual.into());
        if HeaderValue::try_from(&prefix).is_err() {
            return Err("`prefix` has a character that no header can hold".into());
        }
        if header == AUTHORIZATION
            && !prefix.is_empty()
            && prefix.chars().all(|c| c.is_ascii_alphabetic())
        {
            return Err(format!(
                "`prefix` would run into the key; end it with a space, as in `\"{prefix} \"`"
            ));
        }
        if self.subject.split('.').any(str::is_empty) {
            return Err("`subject` must be a field of the check's answer, such as `login` or `data.user.id`".into());
        }
        let help_url = self.help_url.map(|text| {
            let url = Url::parse(&text)
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https"));
            url.ok_or("`help_url` must be an http:// or https:// address")
        });
        Ok(Format {
            check: self.check,
            subject: self.subject,
            header,
            prefix,
            help_url: help_url.transpose()?,
        })
    }
}

/// The same settings, once they are known to be sound.
pub(crate) struct Format {
    pub(crate) check: String,
    pub(super) subject: String,
    pub(crate) header: HeaderName,
    prefix: String,
    pub(crate) help_url: Option<Url>,
}

impl Format {
    /// The key in what a person has pasted or a client has sent, with or without the prefix.
    pub(crate) fn key_in<'a>(&self, text: &'a str) -> Option<&'a str> {
        let text =
            text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'));
        let after = |prefix: &str| {
            let (start, rest) = text.split_at_checked(prefix.len())?;
            start
                .eq_ignore_ascii_case(prefix)
                .then_some(rest.trim_start())
        };
        // With no prefix, a scheme in `Authorization` belongs to the key.
        let key = match self.prefix.is_empty() {
            true if self.header == AUTHORIZATION => text,
            true => after("Bearer ").unwrap_or(text),
            false => after(&self.prefix)
                .or_else(|| after("Bearer "))
                .unwrap_or(text),
        };
        let is_plain = key
            .bytes()
            .all(|byte| byte.is_ascii_graphic() || byte == b' ');
        (is_plain && (1..=MOST_KEY_BYTES).contains(&key.len())).then_some(key)
    }

    pub(super) fn header_value(&self, key: &str) -> Option<HeaderValue> {
        format!("{}{key}", self.prefix).try_into().ok()
    }
}
