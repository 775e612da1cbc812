//! Codes and tokens. Each is a sealed reference to a grant, so the store holds none of them.

use quick_cache::sync::Cache;

use crate::base::seal::{Key, Seal, decode, encode};

const MOST_READ: usize = 4096;

pub(crate) type GrantId = [u8; 16];

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Code,
    Access,
    Refresh,
}

impl Kind {
    /// It tells our tokens from the application's own, and lets a scanner find a leaked one.
    pub(crate) const COMMON_PREFIX: &str = "tl1_";

    fn prefix(self) -> &'static str {
        match self {
            Self::Code => "tl1_code_",
            Self::Access => "tl1_access_",
            Self::Refresh => "tl1_refresh_",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub(crate) grant: GrantId,
    /// The grant's generation when this was issued.
    pub(crate) generation: u64,
    pub(crate) expires: u64,
}

pub(crate) struct Tickets {
    seal: Seal,
    /// Saves opening an access token for every call. It says nothing of whether one is still valid.
    read: Cache<String, Ticket>,
}

impl Tickets {
    pub(crate) fn new(key: &Key) -> Self {
        Self {
            seal: key.seal_for("ticket"),
            read: Cache::new(MOST_READ),
        }
    }

    pub(crate) fn write(&self, kind: Kind, ticket: Ticket) -> String {
        let numbers = [ticket.generation, ticket.expires].map(u64::to_be_bytes);
        let plain = [&ticket.grant[..], numbers.as_flattened()].concat();
        // A form that is sent twice gets one code.
        let sealed = match kind {
            Kind::Code => self.seal.seal_repeatably(&plain, kind.prefix()),
            Kind::Access | Kind::Refresh => self.seal.seal(&plain, kind.prefix()),
        };
        format!("{}{}", kind.prefix(), encode(sealed))
    }

    /// [`read`](Self::read), for the tokens that come with calls.
    pub(crate) fn read_access(&self, text: &str) -> Option<Ticket> {
        self.read.get(text).or_else(|| {
            let ticket = self.read(Kind::Access, text)?;
            self.read.insert(text.to_owned(), ticket);
            Some(ticket)
        })
    }

    /// The ticket may have expired.
    pub(crate) fn read(&self, kind: Kind, text: &str) -> Option<Ticket> {
        let sealed = decode(text.strip_prefix(kind.prefix())?)?;
        let plain = self.seal.open(&sealed, kind.prefix())?;
        let (grant, numbers) = plain.split_first_chunk()?;
        let (generation, expires) = numbers.split_first_chunk()?;
        Some(Ticket {
            grant: *grant,
            generation: u64::from_be_bytes(*generation),
            expires: u64::from_be_bytes(expires.try_into().ok()?),
        })
    }
}
