//! The API's description of itself.

use roost_model::Problem;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};

use crate::error::PROBLEM_JSON;
use crate::routes;

#[derive(OpenApi)]
#[openapi(
    info(title = "Roost"),
    servers((url = "/api/v1")),
    security(("token" = [])),
    components(schemas(Problem))
)]
struct Outline;

/// The OpenAPI document, gathered from the same declarations as the routes.
pub fn document() -> utoipa::openapi::OpenApi {
    let mut document = Outline::openapi().merge_from(routes::all().into_router().into_openapi());
    document.info.description = Some(include_str!("rules.md").to_owned());
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);

    let problem = ResponseBuilder::new()
        .description("A refusal or a failure")
        .content(PROBLEM_JSON, Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for path in document.paths.paths.values_mut() {
        let operations =
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete];
        for operation in operations.into_iter().flatten() {
            operation.responses.responses.insert("default".to_owned(), problem.clone().into());
        }
    }
    document
}
