//! Talks to the emulator directly, with none of the product's code.

use std::sync::LazyLock;

use reqwest::Method;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::World;

/// The account's root, as the CLI's key is, but told apart from it in the record of calls.
const OWN_KEY: &str = "000000000000";

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub fn client() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .timeout(std::time::Duration::from_secs(150))
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap()
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The text of each element of this name.
    pub fn all(&self, element: &str) -> Vec<String> {
        let (open, close) = (format!("<{element}>"), format!("</{element}>"));
        self.body.split(&open).skip(1).map(|rest| rest.split(&close).next().unwrap().to_owned()).collect()
    }
}

pub fn send(request: reqwest::RequestBuilder) -> Reply {
    RUNTIME.block_on(async {
        let response = request.send().await.unwrap();
        Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.text().await.unwrap(),
        }
    })
}

impl World {
    /// What the names of the environment's resources start with.
    fn prefix(&self) -> String {
        format!("chatticus-{}", self.environment)
    }

    /// The emulator's counts of Lambda executions: `running`, `peak` and `throttled`.
    pub fn get_executions(&self) -> Value {
        send(client().get(format!("{}/_sandbox/executions", self.emulator))).json()
    }

    pub fn as_service(&self, service: &str, method: Method, path: &str) -> reqwest::RequestBuilder {
        let credential = format!(
            "AWS4-HMAC-SHA256 Credential={OWN_KEY}/20270101/us-east-1/{service}/aws4_request, SignedHeaders=host, Signature=0"
        );
        client().request(method, format!("{}{path}", self.emulator)).header("authorization", credential)
    }

    /// A call of one of the JSON services, such as `call("ssm", "AmazonSSM.GetParameter", …)`.
    #[track_caller]
    pub fn call(&self, service: &str, target: &str, body: Value) -> Value {
        let request = self.as_service(service, Method::POST, "/").header("x-amz-target", target);
        let reply = send(request.header("content-type", "application/x-amz-json-1.0").body(body.to_string()));
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.json()
    }

    pub fn dynamodb(&self, action: &str, body: Value) -> Value {
        self.call("dynamodb", &format!("DynamoDB_20120810.{action}"), body)
    }

    pub fn rows(&self, table: &str) -> Vec<Value> {
        self.dynamodb("Scan", json!({ "TableName": format!("{}-{table}", self.prefix()) }))["Items"]
            .as_array()
            .unwrap()
            .clone()
    }

    pub fn cloudformation(&self, fields: &[(&str, &str)]) -> Reply {
        self.query("cloudformation", fields)
    }

    /// A call of one of the XML services.
    pub fn query(&self, service: &str, fields: &[(&str, &str)]) -> Reply {
        let mut form = reqwest::Url::parse("http://form/").unwrap();
        form.query_pairs_mut().extend_pairs(fields);
        let request =
            self.as_service(service, Method::POST, "/").header("content-type", "application/x-www-form-urlencoded");
        send(request.body(form.query().unwrap().to_owned()))
    }

    pub fn stack(&self, name: &str) -> Reply {
        self.cloudformation(&[("Action", "DescribeStacks"), ("StackName", &format!("{}-{name}", self.prefix()))])
    }

    pub fn output(&self, stack: &str, key: &str) -> String {
        let stack = self.stack(stack);
        let position = stack.all("OutputKey").iter().position(|found| found == key);
        stack.all("OutputValue")[position.unwrap_or_else(|| panic!("no {key} in {stack:?}"))].clone()
    }

    pub fn parameter(&self, stack: &str, key: &str) -> String {
        let stack = self.stack(stack);
        stack.all("ParameterValue")[stack.all("ParameterKey").iter().position(|found| found == key).unwrap()].clone()
    }

    /// Empty if there is no such stack.
    pub fn status(&self, stack: &str) -> String {
        self.stack(stack).all("StackStatus").concat()
    }

    pub fn change_sets(&self, stack: &str) -> Vec<String> {
        let listed =
            self.cloudformation(&[("Action", "ListChangeSets"), ("StackName", &format!("{}-{stack}", self.prefix()))]);
        assert_eq!(listed.status, 200);
        listed.all("ExecutionStatus").into_iter().filter(|status| !status.starts_with("EXECUTE_")).collect()
    }

    pub fn schedules(&self) -> Vec<Value> {
        let listed = send(self.as_service("scheduler", Method::GET, "/schedules?ScheduleGroup=chatticus-test")).json();
        let get = |name: &Value| format!("/schedules/{}?groupName=chatticus-test", name.as_str().unwrap());
        let each = listed["Schedules"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| send(self.as_service("scheduler", Method::GET, &get(&it["Name"]))));
        each.filter(|reply| reply.status == 200).map(|reply| reply.json()).collect()
    }

    /// Does what Scheduler does when a schedule is due, and waits for the timer.
    pub fn deliver(&self, schedule: &Value) {
        let [function, input] = ["Arn", "Input"].map(|key| schedule["Target"][key].as_str().unwrap());
        let path = format!("/2015-03-31/functions/{}/invocations", function.rsplit(':').next().unwrap());
        let reply = send(self.as_service("lambda", Method::POST, &path).body(input.to_owned()));
        assert!(reply.status == 200 && reply.header("x-amz-function-error").is_empty(), "{reply:?}");
    }

    /// Every line of every log group.
    pub fn logs(&self) -> Vec<String> {
        let groups = self.call("logs", "Logs_20140328.DescribeLogGroups", json!({}))["logGroups"].clone();
        let events = groups.as_array().unwrap().iter().flat_map(|group| {
            let request = json!({ "logGroupName": group["logGroupName"] });
            self.call("logs", "Logs_20140328.FilterLogEvents", request)["events"].as_array().unwrap().clone()
        });
        events.map(|event| event["message"].as_str().unwrap().to_owned()).collect()
    }

    /// All that were ever started.
    pub fn tasks(&self) -> Vec<Value> {
        let ecs = |action: &str, body| self.call("ecs", &format!("AmazonEC2ContainerServiceV20141113.{action}"), body);
        let list =
            |status| ecs("ListTasks", json!({ "cluster": self.prefix(), "desiredStatus": status }))["taskArns"].clone();
        let arns = Vec::from_iter(
            ["RUNNING", "STOPPED"].into_iter().flat_map(|status| list(status).as_array().unwrap().clone()),
        );
        if arns.is_empty() {
            return arns;
        }
        ecs("DescribeTasks", json!({ "cluster": self.prefix(), "tasks": arns }))["tasks"].as_array().unwrap().clone()
    }

    /// What Lambda would give `api`, but for the runtime's address.
    pub fn api_variables(&self) -> Vec<(String, String)> {
        let functions =
            send(self.as_service("lambda", Method::GET, "/2015-03-31/functions")).json()["Functions"].clone();
        let variables = functions
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|function| function["Environment"]["Variables"].as_object());
        let variables =
            variables.into_iter().find(|variables| variables.contains_key("CHATTICUS_EDGE_KEY_HASHES")).unwrap();
        let runtime = [
            ("AWS_LAMBDA_FUNCTION_NAME", "_"),
            ("AWS_LAMBDA_FUNCTION_VERSION", "1"),
            ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", OWN_KEY),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL", &self.emulator),
        ];
        let own = variables.iter().map(|(name, value)| (name.as_str(), value.as_str().unwrap()));
        own.chain(runtime).map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    /// The executable that was deployed, with no runtime yet.
    pub fn deployed_api(&self) -> std::process::Command {
        let zip = format!("/{}/{}", self.output("artifacts", "Bucket"), self.parameter("api", "ApiCode"));
        let zip =
            RUNTIME.block_on(async { self.as_service("s3", Method::GET, &zip).send().await?.bytes().await }).unwrap();
        zip::ZipArchive::new(std::io::Cursor::new(zip)).unwrap().extract(self.path("api")).unwrap();
        let mut api = std::process::Command::new(self.path("api/bootstrap"));
        api.env_clear().envs(self.api_variables());
        api
    }

    pub fn reset_emulator(&self) {
        assert_eq!(send(client().post(format!("{}/_ministack/reset", self.emulator))).status, 200);
    }

    /// Writes a row and a workspace file, as the running system would.
    pub fn write_data(&self) {
        let row = json!({ "pk": { "S": "home#channel" }, "seq": { "N": "1" }, "text": { "S": "precious" } });
        self.dynamodb("PutItem", json!({ "TableName": "chatticus-test-transcript", "Item": row }));
        let file = format!("/{}/notes.txt", self.output("tenant-home", "WorkspaceBucket"));
        assert_eq!(self.s3(Method::PUT, &file, "precious").status, 200);
    }

    #[track_caller]
    pub fn assert_data_is_intact(&self) {
        assert_eq!(self.rows("transcript")[0]["text"]["S"], "precious");
        assert_eq!(
            self.s3(Method::GET, &format!("/{}/notes.txt", self.output("tenant-home", "WorkspaceBucket")), "").body,
            "precious"
        );
    }

    pub fn s3(&self, method: Method, path: &str, body: &str) -> Reply {
        send(self.as_service("s3", method, path).body(body.to_owned()))
    }

    pub fn edge_key(&self) -> String {
        let request = json!({ "Name": "/chatticus/test/edge-key", "WithDecryption": true });
        self.call("ssm", "AmazonSSM.GetParameter", request)["Parameter"]["Value"].as_str().unwrap().to_owned()
    }

    /// Sends a request for `url` to the emulator, which tells hosts apart by name.
    pub fn request(&self, method: Method, url: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let url = reqwest::Url::parse(url).unwrap();
        let request =
            client().request(method, format!("{}{}", self.emulator, url.path())).header("host", url.authority());
        send(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).body(body.to_owned()))
    }

    pub fn url(&self) -> String {
        self.output("edge", "DistributionUrl")
    }

    pub fn get(&self, path: &str) -> Reply {
        self.request(Method::GET, &format!("{}{path}", self.url()), &[], "")
    }

    pub fn post(&self, path: &str, token: &str, body: &Value) -> Reply {
        let headers = [("content-type", "application/json"), ("authorization", &format!("Bearer {token}"))];
        self.request(
            Method::POST,
            &format!("{}{path}", self.url()),
            &headers[..if token.is_empty() { 1 } else { 2 }],
            &body.to_string(),
        )
    }
}
