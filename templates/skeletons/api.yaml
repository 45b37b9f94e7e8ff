{% extends "parts/stack.yaml" %}

{% block description %}
Description: Chatticus - the control plane's functions, each with a role of its own.
{%- endblock %}

{% block parameters %}
  CodeBucket:
    Type: String
    Description: The output Bucket of the artifacts stack.
  ApiCode:
    Type: String
    Description: The key of the api function's zip in that bucket, or its image in ECR by digest.
  AdminCode:
    Type: String
    Description: The same for the admin function, whose code is the timer's too.
  WorkerCode:
    Type: String
    Description: The same for the worker function.
  ExecutionRole:
    Type: String
    Description: The output of that name of the computers stack.
  AttachmentsBucket:
    Type: String
    Description: The output of that name of the data stack.
  TranscriptTable:
    Type: String
    Description: The output of that name of the data stack.
  RegistryTable:
    Type: String
    Description: The output of that name of the data stack.
  LiveTable:
    Type: String
    Description: The output of that name of the data stack.
  EdgeKeyHashes:
    Type: String
    AllowedPattern: "[0-9a-f]{64}(,[0-9a-f]{64})*"
    Description: The SHA-256 of each edge key that api accepts, separated by commas.
  {%- include "parts/boundary-parameter.yaml" %}
{%- endblock %}

{% block resources %}
  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {{ api_log_group|yaml }}
      RetentionInDays: {{ log_retention_days|yaml }}

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      {%- include "parts/lambda-trust.yaml" %}
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ApiLogs.Arn
              {%- include "parts/plane-rights.yaml" %}
              - Effect: Allow
                Action: [dynamodb:DeleteItem, dynamodb:GetItem, dynamodb:Query]
                Resource: !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LiveTable}
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RegistryTable}
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TranscriptTable}
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RegistryTable}/index/*
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TranscriptTable}/index/*
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub arn:aws:s3:::${CodeBucket}/downloads/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !Sub arn:aws:s3:::${AttachmentsBucket}
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: !Sub arn:aws:s3:::${AttachmentsBucket}/*
              # Bucket names are shared by all accounts, so a pattern alone could match a stranger's.
              - Effect: Allow
                Action: [s3:DeleteObject, s3:GetObject, s3:ListBucket, s3:PutObject]
                Resource: {{ workspaces|yaml }}
                Condition:
                  StringEqualsIfExists:
                    aws:ResourceAccount: !Ref AWS::AccountId
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: {{ secrets|yaml }}
              {%- if has_bedrock %}
              # A profile routes to models in other regions, and a global one to a model that has none.
              - Effect: Allow
                Action: bedrock:InvokeModelWithResponseStream
                Resource:
                  - arn:aws:bedrock:*::foundation-model/*
                  - !Sub arn:aws:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/*
                  - !Sub arn:aws:bedrock:${AWS::Region}:${AWS::AccountId}:application-inference-profile/*
              {%- endif %}

  # No function has a fixed name, so that CloudFormation can replace it when the package type changes.
  Api:
    Type: AWS::Lambda::Function
    Properties:
      Role: !GetAtt ApiRole.Arn
      {%- include "parts/function.yaml" %}
        {%- if as_image %}
        ImageUri: !Ref ApiCode
        {%- else %}
        S3Key: !Ref ApiCode
        {%- endif %}
      # The longest `timeout_seconds` of a model, and a minute to settle the call.
      Timeout: 840
      LoggingConfig: {LogGroup: !Ref ApiLogs}
      {%- include "parts/plane-variables.yaml" %}
          {{ variables.timer_function|yaml }}: !Ref Timer
          {{ variables.environment|yaml }}: {{ environment|yaml }}
          {{ variables.edge_key_hashes|yaml }}: !Ref EdgeKeyHashes

  # The function checks the edge key itself. IAM auth would make browsers hash each body, and would take their token.
  ApiUrl:
    Type: AWS::Lambda::Url
    Properties:
      TargetFunctionArn: !GetAtt Api.Arn
      AuthType: NONE
      InvokeMode: RESPONSE_STREAM

  # A URL needs both permissions, or every request is a 403.
  ApiUrlPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Api
      Action: lambda:InvokeFunctionUrl
      Principal: "*"
      FunctionUrlAuthType: NONE

  ApiInvokePermission:
    Type: AWS::Lambda::Permission
    # Lambda refuses two changes to one function's policy at the same time.
    DependsOn: ApiUrlPermission
    Properties:
      FunctionName: !Ref Api
      Action: lambda:InvokeFunction
      Principal: "*"
      InvokedViaFunctionUrl: true

  AdminLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {{ admin_log_group|yaml }}
      RetentionInDays: {{ log_retention_days|yaml }}

  AdminRole:
    Type: AWS::IAM::Role
    Properties:
      {%- include "parts/lambda-trust.yaml" %}
      Policies:
        - PolicyName: admin
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt AdminLogs.Arn
              {%- include "parts/plane-rights.yaml" %}
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RegistryTable}
              - Effect: Allow
                Action: [dynamodb:DeleteItem, dynamodb:Query]
                Resource:
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LiveTable}
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TranscriptTable}
              - Effect: Allow
                Action: ecs:DescribeTasks
                Resource: {{ tasks|yaml }}

  # It has no URL: the CLI invokes it with the operator's own credentials.
  Admin:
    Type: AWS::Lambda::Function
    Properties:
      Role: !GetAtt AdminRole.Arn
      {%- include "parts/function.yaml" %}
        {%- if as_image %}
        ImageUri: !Ref AdminCode
        {%- else %}
        S3Key: !Ref AdminCode
        {%- endif %}
      Timeout: 60
      LoggingConfig: {LogGroup: !Ref AdminLogs}
      {%- include "parts/plane-variables.yaml" %}
          {{ variables.timer_function|yaml }}: !Ref Timer

  TimerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {{ timer_log_group|yaml }}
      RetentionInDays: {{ log_retention_days|yaml }}

  TimerRole:
    Type: AWS::IAM::Role
    Properties:
      {%- include "parts/lambda-trust.yaml" %}
      Policies:
        - PolicyName: timer
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt TimerLogs.Arn
              {%- include "parts/plane-rights.yaml" %}
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LiveTable}
              - Effect: Allow
                Action: ecs:DescribeTasks
                Resource: {{ tasks|yaml }}

  Timer:
    Type: AWS::Lambda::Function
    Properties:
      Role: !GetAtt TimerRole.Arn
      {%- include "parts/function.yaml" %}
        {%- if as_image %}
        ImageUri: !Ref AdminCode
        {%- else %}
        S3Key: !Ref AdminCode
        {%- endif %}
      Timeout: 60
      LoggingConfig: {LogGroup: !Ref TimerLogs}
      {%- include "parts/plane-variables.yaml" %}

  WorkerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {{ worker_log_group|yaml }}
      RetentionInDays: {{ log_retention_days|yaml }}

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      {%- include "parts/lambda-trust.yaml" %}
      Policies:
        - PolicyName: worker
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt WorkerLogs.Arn

  # It holds nothing but the ticket that it is invoked with.
  Worker:
    Type: AWS::Lambda::Function
    Properties:
      Role: !GetAtt WorkerRole.Arn
      {%- include "parts/function.yaml" %}
        {%- if as_image %}
        ImageUri: !Ref WorkerCode
        {%- else %}
        S3Key: !Ref WorkerCode
        {%- endif %}
      Timeout: 900
      LoggingConfig: {LogGroup: !Ref WorkerLogs}
      RecursiveLoop: Allow

  # A ticket is soon worthless, and the reaper sends another.
  WorkerInvocations:
    Type: AWS::Lambda::EventInvokeConfig
    Properties:
      FunctionName: !Ref Worker
      Qualifier: $LATEST
      MaximumRetryAttempts: 0
      MaximumEventAgeInSeconds: 60

  Schedules:
    Type: AWS::Scheduler::ScheduleGroup
    Properties:
      Name: {{ schedule_group|yaml }}

  ScheduleRole:
    Type: AWS::IAM::Role
    Properties:
      {%- include "parts/role.yaml" %}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: scheduler.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals:
                aws:SourceArn: !GetAtt Schedules.Arn

  # Apart from its role, which the timer itself refers to.
  SchedulePolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: call-the-timer
      Roles: [!Ref ScheduleRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: lambda:InvokeFunction
            Resource: !GetAtt Timer.Arn
{%- endblock %}

{% block outputs %}
  FunctionUrl:
    Value: !GetAtt ApiUrl.FunctionUrl
  AdminFunction:
    Value: !Ref Admin
  TimerFunction:
    Value: !Ref Timer
  WorkerFunction:
    Value: !Ref Worker
{%- endblock %}
