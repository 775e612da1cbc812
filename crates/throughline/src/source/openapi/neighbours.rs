//! Finds and reads the files that a document refers to.
//!
//! A document that someone else wrote must not be able to show local files to a model, or to make
//! the server call other hosts. So a reference must stay inside the document's folder, or on the
//! origin that served the document.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    path::{Path, PathBuf},
};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::{
    document::{Document, File, FileLocation},
    text,
    tree::Parsed,
};
use crate::schema::weight;

const MOST_FILES: usize = 10_000;

/// A document that was given as text, and so has no neighbours.
pub(super) fn alone(root: Parsed) -> Result<Document, String> {
    Loader::new(root, FileLocation::Memory, PathBuf::new()).read_from_disk()
}

/// A document on disk. Its references may not leave `boundary`, which is its own folder by default.
pub(super) fn from_disk(file: &Path, boundary: Option<&Path>) -> Result<Document, String> {
    let folder = file.parent().filter(|folder| *folder != Path::new(""));
    let boundary = boundary.or(folder).unwrap_or(Path::new("."));
    let mut loader = Loader::new(
        text::read(file)?,
        FileLocation::Disk(file.into()),
        boundary.into(),
    );
    let canonical = file.canonicalize().map(FileLocation::Disk);
    loader
        .known
        .extend(canonical.map(|location| (location, Ok(0))));
    loader.read_from_disk()
}

/// A document that `url` served. `fetch` is asked only for addresses on the same origin.
pub(super) async fn from_web(
    body: &[u8],
    url: Url,
    mut fetch: impl AsyncFnMut(&Url) -> Result<(bytes::Bytes, Url), String>,
) -> Result<Document, String> {
    let mut loader = Loader::new(text::parse(body)?, FileLocation::Web(url), PathBuf::new());
    // Text that is no OpenAPI document must not cause any further request.
    super::document::Version::of(loader.files[0].root())?;
    while let Some(FileLocation::Web(url)) = loader.next_unread() {
        let read = fetch(&url).await.and_then(|(body, served_from)| {
            Ok((text::parse(&body)?, FileLocation::Web(served_from)))
        });
        loader.add(FileLocation::Web(url), read)?;
    }
    Document::new(loader.files, loader.bytes)
}

/// The addresses of the other files that `value` refers to.
pub(super) fn addresses(value: &Value, location: &FileLocation) -> BTreeSet<String> {
    let mut addresses = BTreeSet::new();
    let skips_examples = matches!(location, FileLocation::Web(_));
    collect_addresses(value, ["", ""], skips_examples, &mut addresses);
    addresses
}

struct Loader {
    files: Vec<File>,
    /// For each location that was tried, the position of its file or why it cannot be read.
    known: HashMap<FileLocation, Result<usize, String>>,
    /// The addresses that are still to be followed, each with the position of the file that has it.
    pending: VecDeque<(usize, String)>,
    /// The folder that references on disk may not leave.
    boundary: PathBuf,
    bytes: usize,
}

impl Loader {
    fn new(root: Parsed, location: FileLocation, boundary: PathBuf) -> Self {
        let mut loader = Self {
            files: Vec::new(),
            known: HashMap::from([(location.clone(), Ok(0))]),
            pending: VecDeque::new(),
            boundary,
            bytes: 0,
        };
        loader.push(root, location);
        loader
    }

    fn read_from_disk(mut self) -> Result<Document, String> {
        while let Some(FileLocation::Disk(path)) = self.next_unread() {
            let read = text::read(&path).map(|parsed| (parsed, FileLocation::Disk(path.clone())));
            self.add(FileLocation::Disk(path), read)?;
        }
        Document::new(self.files, self.bytes)
    }

    /// Links the pending addresses to their files, until one names a file that is still unread.
    fn next_unread(&mut self) -> Option<FileLocation> {
        while let Some((position, address)) = self.pending.front() {
            let link = match self.locate(address, &self.files[*position]) {
                Ok(None) => Ok(*position),
                Ok(Some(location)) => match self.known.get(&location) {
                    Some(link) => link.clone(),
                    None => return Some(location),
                },
                Err(reason) => Err(reason),
            };
            let (position, address) = self.pending.pop_front()?;
            self.files[position].links.insert(address, link);
        }
        None
    }

    /// Records the outcome of reading a file. A file that cannot be read fails only the operations
    /// that refer to it.
    fn add(
        &mut self,
        wanted: FileLocation,
        read: Result<(Parsed, FileLocation), String>,
    ) -> Result<(), String> {
        let link = read.map(|(parsed, location)| self.push(parsed, location));
        self.known.insert(wanted, link);
        if self.bytes > text::MOST_BYTES {
            return Err(format!("with its neighbours, {}", text::too_large()));
        }
        if self.known.len() > MOST_FILES {
            return Err(format!(
                "the document refers to more than {MOST_FILES} files; bundle it into one"
            ));
        }
        Ok(())
    }

    fn push(&mut self, parsed: Parsed, location: FileLocation) -> usize {
        let position = self.files.len();
        let addresses = addresses(&parsed.value, &location);
        self.pending
            .extend(addresses.into_iter().map(|address| (position, address)));
        self.bytes += weight(&parsed.value);
        self.files.push(File {
            parsed,
            location,
            links: HashMap::new(),
        });
        position
    }

    /// Where an address that is written in `from` leads, or `None` if that is `from` itself.
    fn locate(&self, address: &str, from: &File) -> Result<Option<FileLocation>, String> {
        // In OpenAPI 3.2, `$self` gives the official address of a file, and references are written
        // against that. We make such a reference relative again, and look for its target beside the
        // copy that we have.
        let own = from.parsed.value["$self"].as_str().map(Url::parse);
        let relative = own.and_then(|own| {
            let own = own.ok()?;
            own.make_relative(&own.join(address).ok()?)
        });
        let address = relative.as_deref().unwrap_or(address);
        match &from.location {
            _ if address.is_empty() => Ok(None),
            FileLocation::Web(base) => on_origin(address, base).map(FileLocation::Web).map(Some),
            _ if address.contains("://") || address.starts_with("//") => {
                Err("remote references are not fetched; save the file beside the document".into())
            }
            FileLocation::Disk(base) => self
                .in_folder(address, base)
                .map(FileLocation::Disk)
                .map(Some),
            FileLocation::Memory => {
                Err("only a document that is read from a file has neighbours".into())
            }
        }
    }

    fn in_folder(&self, address: &str, from: &Path) -> Result<PathBuf, String> {
        let canonical = |path: &Path| {
            path.canonicalize()
                .map_err(|error| format!("cannot read {}: {error}", path.display()))
        };
        let relative = percent_decode_str(address).decode_utf8_lossy();
        let path = canonical(&from.parent().unwrap_or(from).join(&*relative))?;
        if !path.starts_with(canonical(&self.boundary)?) {
            return Err(format!(
                "it is outside {}; set `reference_root` to a folder that holds both files",
                self.boundary.display()
            ));
        }
        if !path.is_file() {
            return Err("it is not a regular file".into());
        }
        Ok(path)
    }
}

fn on_origin(address: &str, from: &Url) -> Result<Url, String> {
    let url = from.join(address);
    let url = url.map_err(|error| format!("it is not an address: {error}"))?;
    if url.scheme() != from.scheme() || url.authority() != from.authority() {
        return Err(format!(
            "references are fetched only from {}, which served the document; save the files in one folder instead",
            from.origin().ascii_serialization()
        ));
    }
    Ok(url)
}

/// Adds the address of every reference in `value`. `keys` are the last two keys on the way to it.
fn collect_addresses<'a>(
    value: &'a Value,
    keys: [&'a str; 2],
    skips_examples: bool,
    addresses: &mut BTreeSet<String>,
) {
    for element in value.as_array().into_iter().flatten() {
        collect_addresses(element, ["", ""], skips_examples, addresses);
    }
    for (key, member) in value.as_object().into_iter().flatten() {
        let reference = member.as_str().filter(|text| {
            key == "$ref" || (keys == ["discriminator", "mapping"] && names_a_file(text))
        });
        let address = reference.and_then(|text| text.split('#').next());
        addresses.extend(address.filter(|text| !text.is_empty()).map(String::from));
        if !(skips_examples && holds_example(keys, key, member)) {
            collect_addresses(member, [keys[1], key], skips_examples, addresses);
        }
    }
}

/// A value of a discriminator's `mapping` is either a reference or the bare name of a schema.
fn names_a_file(mapped: &str) -> bool {
    let endings = [".json", ".yaml", ".yml"];
    mapped.contains(['/', '#']) || endings.iter().any(|ending| mapped.ends_with(ending))
}

/// Whether the member `key` is sample data. SCIM's records, for one, have a field named `$ref`, and
/// following it would call the API itself.
fn holds_example([grandparent, parent]: [&str; 2], key: &str, member: &Value) -> bool {
    let holds_names = [
        "properties",
        "schemas",
        "definitions",
        "$defs",
        "parameters",
    ];
    match key {
        "example" | "x-example" | "x-examples" | "const" | "enum" => !holds_names.contains(&parent),
        "default" => parent != "responses" && !holds_names.contains(&parent),
        // A schema's `examples` is a list of data. Elsewhere it is a map, which may hold references.
        "examples" => member.is_array(),
        "value" | "dataValue" => grandparent == "examples" && parent != "properties",
        // Swagger 2.0 gives a response's examples by media type.
        _ => parent == "examples" && key.contains('/'),
    }
}
