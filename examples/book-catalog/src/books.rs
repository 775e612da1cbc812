//! The handlers. Route layers are the only access rules, for HTTP and for MCP.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::middleware::from_fn;
use sample_support::{Problem, require_admin, require_user};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use throughline::{Router, mcp_tool, routing};
use tokio::sync::RwLock;

const LONGEST_TEXT: usize = 200;

pub(crate) fn routes() -> Router {
    let for_anyone = Router::new()
        .route("/", routing::get(search))
        .route("/{id}", routing::get(get));
    let for_users = Router::new()
        .route("/", routing::post(add))
        .route_layer(from_fn(require_user));
    let for_administrators = Router::new()
        .route("/{id}", routing::delete(remove))
        .route_layer(from_fn(require_admin));

    for_anyone
        .merge(for_users)
        .merge(for_administrators)
        .with_state(Arc::new(RwLock::new(Shelf::of_classics())))
}

#[derive(Clone, Serialize)]
struct Book {
    id: u64,
    title: String,
    author: String,
}

#[derive(Default)]
struct Shelf {
    books: BTreeMap<u64, Book>,
    last_id: u64,
}

type SharedShelf = Arc<RwLock<Shelf>>;

impl Shelf {
    fn of_classics() -> Self {
        let mut shelf = Self::default();
        shelf.add("Middlemarch".into(), "George Eliot".into());
        shelf.add("Frankenstein".into(), "Mary Shelley".into());
        shelf.add("The Time Machine".into(), "H. G. Wells".into());
        shelf
    }

    fn add(&mut self, title: String, author: String) -> Book {
        self.last_id += 1;
        let book = Book {
            id: self.last_id,
            title,
            author,
        };
        self.books.insert(book.id, book.clone());
        book
    }
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Text that the title or the author's name contains. Leave it out to list every book.
    query: Option<String>,
}

/// Finds books by title or author.
#[mcp_tool]
async fn search(State(shelf): State<SharedShelf>, Query(search): Query<Search>) -> Json<Vec<Book>> {
    let query = search.query.unwrap_or_default().to_lowercase();
    let matches = |text: &str| text.to_lowercase().contains(&query);
    let shelf = shelf.read().await;
    let found = shelf
        .books
        .values()
        .filter(|book| matches(&book.title) || matches(&book.author));
    Json(found.cloned().collect())
}

/// Reads one book's entry.
#[mcp_tool]
async fn get(State(shelf): State<SharedShelf>, Path(id): Path<u64>) -> Result<Json<Book>, Problem> {
    let book = shelf.read().await.books.get(&id).cloned();
    book.map(Json).ok_or_else(|| no_such_book(id))
}

#[derive(Deserialize, JsonSchema)]
struct NewBook {
    /// The title, as on the cover.
    #[schemars(length(min = 1, max = LONGEST_TEXT))]
    title: String,
    /// The author's full name.
    #[schemars(length(min = 1, max = LONGEST_TEXT))]
    author: String,
}

/// Adds a book to the catalogue.
#[mcp_tool(destructive = false)]
async fn add(
    State(shelf): State<SharedShelf>,
    Json(new): Json<NewBook>,
) -> Result<(StatusCode, Json<Book>), Problem> {
    Problem::check_length("title", &new.title, LONGEST_TEXT)?;
    Problem::check_length("author", &new.author, LONGEST_TEXT)?;
    let book = shelf.write().await.add(new.title, new.author);
    Ok((StatusCode::CREATED, Json(book)))
}

/// Removes a book from the catalogue.
#[mcp_tool]
async fn remove(
    State(shelf): State<SharedShelf>,
    Path(id): Path<u64>,
) -> Result<StatusCode, Problem> {
    match shelf.write().await.books.remove(&id) {
        Some(_) => Ok(StatusCode::NO_CONTENT),
        None => Err(no_such_book(id)),
    }
}

fn no_such_book(id: u64) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, format!("There is no book {id}."))
}
