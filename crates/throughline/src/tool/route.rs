use std::sync::Arc;

/// A path template in axum's syntax, such as `/files/{owner}/{*path}`.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub(crate) template: Arc<str>,
    pub(crate) pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Literal(String),
    Parameter { name: String, is_catch_all: bool },
}

impl Route {
    pub(crate) fn parse(template: &str) -> Self {
        let mut pieces = Vec::new();
        let mut literal = String::new();
        let mut characters = template.chars().peekable();
        while let Some(character) = characters.next() {
            let is_escaped_brace =
                matches!(character, '{' | '}') && characters.next_if_eq(&character).is_some();
            if character != '{' || is_escaped_brace {
                literal.push(character);
                continue;
            }
            let is_catch_all = characters.next_if_eq(&'*').is_some();
            let name = characters
                .by_ref()
                .take_while(|&character| character != '}')
                .collect();
            pieces.push(Piece::Literal(std::mem::take(&mut literal)));
            pieces.push(Piece::Parameter { name, is_catch_all });
        }
        pieces.push(Piece::Literal(literal));
        Self {
            template: template.into(),
            pieces,
        }
    }

    pub(crate) fn parameters(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Parameter { name, .. } => Some(&**name),
            Piece::Literal(_) => None,
        })
    }

    /// The path of a dry run. `%FF` is not UTF-8, so a guard that reads the path answers 400
    /// instead of judging the caller by a made-up value.
    pub(crate) fn with_placeholders(&self) -> String {
        let text = self.pieces.iter().map(|piece| match piece {
            Piece::Literal(text) => text,
            Piece::Parameter { .. } => "%FF",
        });
        text.collect()
    }
}
