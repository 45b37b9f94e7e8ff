# Rendered by chatticusctl from the environment file. Change that file, not this one.
AWSTemplateFormatVersion: "2010-09-09"
Description: Chatticus - the control plane's functions, each with a role of its own.

Parameters:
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
  Boundary:
    Type: String
    Description: The output of that name of the guardrails stack.
  CliVersion:
    Type: String
    Default: 0.0.0
    Description: The chatticusctl that last changed this stack. An older one refuses to deploy over it.

Resources:
  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: "/chatticus/custom/api"
      RetentionInDays: 7

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      Path: "/chatticus/custom/"
      PermissionsBoundary: !Ref Boundary
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ApiLogs.Arn
              - Effect: Allow
                Action: [dynamodb:DeleteItem, dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query]
                Resource: !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RegistryTable}
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource:
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LiveTable}
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TranscriptTable}
              - Effect: Allow
                Action: [scheduler:CreateSchedule, scheduler:DeleteSchedule]
                Resource: !Sub arn:aws:scheduler:${AWS::Region}:${AWS::AccountId}:schedule/${Schedules}/*
              - Effect: Allow
                Action: iam:PassRole
                Resource: [!GetAtt ScheduleRole.Arn, !Ref ExecutionRole]
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt Worker.Arn
              - Effect: Allow
                Action: lambda:GetAccountSettings
                Resource: "*"
              - Effect: Allow
                Action: ecs:RunTask
                Resource: "arn:aws:ecs:eu-west-1:012345678901:task-definition/chatticus-custom-tenant-*"
              - Effect: Allow
                Action: [ecs:StopTask, ecs:TagResource]
                Resource: "arn:aws:ecs:eu-west-1:012345678901:task/chatticus-custom/*"
              - Effect: Allow
                Action: ecs:ListTasks
                Resource: "*"
                Condition:
                  ArnEqualsIfExists:
                    ecs:cluster: "arn:aws:ecs:eu-west-1:012345678901:cluster/chatticus-custom"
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
                Resource: "arn:aws:s3:::chatticus-custom-tenant-*"
                Condition:
                  StringEqualsIfExists:
                    aws:ResourceAccount: !Ref AWS::AccountId
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: "arn:aws:ssm:eu-west-1:012345678901:parameter/chatticus/custom/secrets/*"
              # A profile routes to models in other regions, and a global one to a model that has none.
              - Effect: Allow
                Action: bedrock:InvokeModelWithResponseStream
                Resource:
                  - arn:aws:bedrock:*::foundation-model/*
                  - !Sub arn:aws:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/*
                  - !Sub arn:aws:bedrock:${AWS::Region}:${AWS::AccountId}:application-inference-profile/*

  # No function has a fixed name, so that CloudFormation can replace it when the package type changes.
  Api:
    Type: AWS::Lambda::Function
    Properties:
      Role: !GetAtt ApiRole.Arn
      Architectures:
        - "x86_64"
      MemorySize: 256
      PackageType: Image
      Code:
        ImageUri: !Ref ApiCode
      # The longest `timeout_seconds` of a model, and a minute to settle the call.
      Timeout: 840
      LoggingConfig: {LogGroup: !Ref ApiLogs}
      # Bots wake each other, and the hop budget is what ends that. Lambda would end it silently, at 16.
      RecursiveLoop: Allow
      Environment:
        Variables:
          "CHATTICUS_TRANSCRIPT_TABLE": !Ref TranscriptTable
          "CHATTICUS_REGISTRY_TABLE": !Ref RegistryTable
          "CHATTICUS_LIVE_TABLE": !Ref LiveTable
          "CHATTICUS_ARTIFACTS_BUCKET": !Ref CodeBucket
          "CHATTICUS_ATTACHMENTS_BUCKET": !Ref AttachmentsBucket
          "CHATTICUS_SECRETS_PATH": "/chatticus/custom/secrets/"
          "CHATTICUS_WORKER_FUNCTION": !GetAtt Worker.Arn
          "CHATTICUS_SCHEDULE_GROUP": !Ref Schedules
          "CHATTICUS_SCHEDULE_ROLE": !GetAtt ScheduleRole.Arn
          "CHATTICUS_TIMER_FUNCTION": !Ref Timer
          "CHATTICUS_ENVIRONMENT": "custom"
          "CHATTICUS_EDGE_KEY_HASHES": !Ref EdgeKeyHashes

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
      LogGroupName: "/chatticus/custom/admin"
      RetentionInDays: 7

  AdminRole:
    Type: AWS::IAM::Role
    Properties:
      Path: "/chatticus/custom/"
      PermissionsBoundary: !Ref Boundary
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: admin
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt AdminLogs.Arn
              - Effect: Allow
                Action: [dynamodb:DeleteItem, dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query]
                Resource: !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RegistryTable}
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource:
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LiveTable}
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TranscriptTable}
              - Effect: Allow
                Action: [scheduler:CreateSchedule, scheduler:DeleteSchedule]
                Resource: !Sub arn:aws:scheduler:${AWS::Region}:${AWS::AccountId}:schedule/${Schedules}/*
              - Effect: Allow
                Action: iam:PassRole
                Resource: [!GetAtt ScheduleRole.Arn, !Ref ExecutionRole]
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt Worker.Arn
              - Effect: Allow
                Action: lambda:GetAccountSettings
                Resource: "*"
              - Effect: Allow
                Action: ecs:RunTask
                Resource: "arn:aws:ecs:eu-west-1:012345678901:task-definition/chatticus-custom-tenant-*"
              - Effect: Allow
                Action: [ecs:StopTask, ecs:TagResource]
                Resource: "arn:aws:ecs:eu-west-1:012345678901:task/chatticus-custom/*"
              - Effect: Allow
                Action: ecs:ListTasks
                Resource: "*"
                Condition:
                  ArnEqualsIfExists:
                    ecs:cluster: "arn:aws:ecs:eu-west-1:012345678901:cluster/chatticus-custom"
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
                Resource: "arn:aws:ecs:eu-west-1:012345678901:task/chatticus-custom/*"

  # It has no URL: the CLI invokes it with the operator's own credentials.
  Admin:
    Type: AWS::Lambda::Function
    Properties:
      Role: !GetAtt AdminRole.Arn
      Architectures:
        - "x86_64"
      MemorySize: 256
      PackageType: Image
      Code:
        ImageUri: !Ref AdminCode
      Timeout: 60
      LoggingConfig: {LogGroup: !Ref AdminLogs}
      # Bots wake each other, and the hop budget is what ends that. Lambda would end it silently, at 16.
      RecursiveLoop: Allow
      Environment:
        Variables:
          "CHATTICUS_TRANSCRIPT_TABLE": !Ref TranscriptTable
          "CHATTICUS_REGISTRY_TABLE": !Ref RegistryTable
          "CHATTICUS_LIVE_TABLE": !Ref LiveTable
          "CHATTICUS_ARTIFACTS_BUCKET": !Ref CodeBucket
          "CHATTICUS_ATTACHMENTS_BUCKET": !Ref AttachmentsBucket
          "CHATTICUS_SECRETS_PATH": "/chatticus/custom/secrets/"
          "CHATTICUS_WORKER_FUNCTION": !GetAtt Worker.Arn
          "CHATTICUS_SCHEDULE_GROUP": !Ref Schedules
          "CHATTICUS_SCHEDULE_ROLE": !GetAtt ScheduleRole.Arn
          "CHATTICUS_TIMER_FUNCTION": !Ref Timer

  TimerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: "/chatticus/custom/timer"
      RetentionInDays: 7

  TimerRole:
    Type: AWS::IAM::Role
    Properties:
      Path: "/chatticus/custom/"
      PermissionsBoundary: !Ref Boundary
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: timer
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt TimerLogs.Arn
              - Effect: Allow
                Action: [dynamodb:DeleteItem, dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query]
                Resource: !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RegistryTable}
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource:
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LiveTable}
                  - !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${TranscriptTable}
              - Effect: Allow
                Action: [scheduler:CreateSchedule, scheduler:DeleteSchedule]
                Resource: !Sub arn:aws:scheduler:${AWS::Region}:${AWS::AccountId}:schedule/${Schedules}/*
              - Effect: Allow
                Action: iam:PassRole
                Resource: [!GetAtt ScheduleRole.Arn, !Ref ExecutionRole]
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt Worker.Arn
              - Effect: Allow
                Action: lambda:GetAccountSettings
                Resource: "*"
              - Effect: Allow
                Action: ecs:RunTask
                Resource: "arn:aws:ecs:eu-west-1:012345678901:task-definition/chatticus-custom-tenant-*"
              - Effect: Allow
                Action: [ecs:StopTask, ecs:TagResource]
                Resource: "arn:aws:ecs:eu-west-1:012345678901:task/chatticus-custom/*"
              - Effect: Allow
                Action: ecs:ListTasks
                Resource: "*"
                Condition:
                  ArnEqualsIfExists:
                    ecs:cluster: "arn:aws:ecs:eu-west-1:012345678901:cluster/chatticus-custom"
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: !Sub arn:aws:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${LiveTable}
              - Effect: Allow
                Action: ecs:DescribeTasks
                Resource: "arn:aws:ecs:eu-west-1:012345678901:task/chatticus-custom/*"

  Timer:
    Type: AWS::Lambda::Function
    Properties:
      Role: !GetAtt TimerRole.Arn
      Architectures:
        - "x86_64"
      MemorySize: 256
      PackageType: Image
      Code:
        ImageUri: !Ref AdminCode
      Timeout: 60
      LoggingConfig: {LogGroup: !Ref TimerLogs}
      # Bots wake each other, and the hop budget is what ends that. Lambda would end it silently, at 16.
      RecursiveLoop: Allow
      Environment:
        Variables:
          "CHATTICUS_TRANSCRIPT_TABLE": !Ref TranscriptTable
          "CHATTICUS_REGISTRY_TABLE": !Ref RegistryTable
          "CHATTICUS_LIVE_TABLE": !Ref LiveTable
          "CHATTICUS_ARTIFACTS_BUCKET": !Ref CodeBucket
          "CHATTICUS_ATTACHMENTS_BUCKET": !Ref AttachmentsBucket
          "CHATTICUS_SECRETS_PATH": "/chatticus/custom/secrets/"
          "CHATTICUS_WORKER_FUNCTION": !GetAtt Worker.Arn
          "CHATTICUS_SCHEDULE_GROUP": !Ref Schedules
          "CHATTICUS_SCHEDULE_ROLE": !GetAtt ScheduleRole.Arn

  WorkerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: "/chatticus/custom/worker"
      RetentionInDays: 7

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      Path: "/chatticus/custom/"
      PermissionsBoundary: !Ref Boundary
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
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
      Architectures:
        - "x86_64"
      MemorySize: 256
      PackageType: Image
      Code:
        ImageUri: !Ref WorkerCode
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
      Name: "chatticus-custom"

  ScheduleRole:
    Type: AWS::IAM::Role
    Properties:
      Path: "/chatticus/custom/"
      PermissionsBoundary: !Ref Boundary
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

Outputs:
  FunctionUrl:
    Value: !GetAtt ApiUrl.FunctionUrl
  AdminFunction:
    Value: !Ref Admin
  TimerFunction:
    Value: !Ref Timer
  WorkerFunction:
    Value: !Ref Worker
  CliVersion:
    Value: !Ref CliVersion
  Fingerprint:
    Description: The SHA-256 of the text above. A deploy skips the stack while this and the parameters match.
    Value: "890eca472ff87e4d38e9fc5fd8e8f233ef3405f02c3551b6f0f63884680f0ef9"
