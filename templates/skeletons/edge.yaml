{% extends "parts/stack.yaml" %}

{% block description %}
Description: Chatticus - the front door. One origin for browsers, with the site by default and the control plane under /api.
{%- endblock %}

{% block parameters %}
  FunctionUrl:
    Type: String
    Description: The output of that name of the api stack.
  EdgeKey:
    Type: String
    NoEcho: true
    AllowedPattern: "[0-9a-f]{64}"
    Description: Sent to the function URL with every request. chatticusctl keeps it in an SSM SecureString.
  EdgeKeyHash:
    Type: String
    AllowedPattern: "[0-9a-f]{64}"
    Description: The SHA-256 of EdgeKey, which CloudFormation will not show.
  {%- if domain.is_some() %}
  Certificate:
    Type: String
    AllowedPattern: "arn:aws:acm:us-east-1:.+"
    Description: The output of that name of the certificate stack.
  {%- endif %}
{%- endblock %}

{% block resources %}
  Bucket:
    Type: AWS::S3::Bucket
    Properties:
      {%- include "parts/private-bucket.yaml" %}
  {%- include "parts/bucket-policy.yaml" %}
          # Without ListBucket a missing page would be a 403. No request can reach a listing: see OriginPath.
          - Sid: CloudFrontReadsTheSite
            Effect: Allow
            Principal: {Service: cloudfront.amazonaws.com}
            Action: [s3:GetObject, s3:ListBucket]
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/site/*"]
            Condition:
              StringEquals:
                AWS:SourceArn: !Sub arn:aws:cloudfront::${AWS::AccountId}:distribution/${Distribution}

  SiteAccess:
    Type: AWS::CloudFront::OriginAccessControl
    Properties:
      OriginAccessControlConfig:
        Name: {{ origin_access|yaml }}
        OriginAccessControlOriginType: s3
        SigningBehavior: always
        SigningProtocol: sigv4

  SiteRequests:
    Type: AWS::CloudFront::Function
    Properties:
      Name: {{ site_function|yaml }}
      AutoPublish: true
      FunctionConfig: {Comment: Finds the page for a path, Runtime: cloudfront-js-2.0}
      FunctionCode: |
        function handler(event) {
          var request = event.request;
          {%- if single_page %}
          if (!/^\/\.well-known\/|\.[^\/]*$/.test(request.uri)) request.uri = '/index.html';
          {%- else %}
          if (/\/$/.test(request.uri)) request.uri += 'index.html';
          {%- endif %}
          // S3 reads a plus sign in a path as a space.
          request.uri = request.uri.replace(/\+/g, '%2B');
          return request;
        }
  {%- if let Some(function) = headers_function %}

  SiteResponses:
    Type: AWS::CloudFront::Function
    DependsOn: ApiRequests
    Properties:
      Name: {{ function.name|yaml }}
      AutoPublish: true
      FunctionConfig: {Comment: Sets the Content-Security-Policy, Runtime: cloudfront-js-2.0}
      FunctionCode: {{ function.code|yaml }}
  {%- endif %}

  ApiRequests:
    Type: AWS::CloudFront::Function
    # One at a time: CloudFront throttles its function calls hard.
    DependsOn: SiteRequests
    Properties:
      Name: {{ api_function|yaml }}
      AutoPublish: true
      FunctionConfig: {Comment: Strips /api and keeps streams uncompressed, Runtime: cloudfront-js-2.0}
      FunctionCode: |
        function handler(event) {
          var request = event.request;
          request.uri = request.uri.replace(/^\/api\//, '/');
          delete request.headers['accept-encoding'];
          return request;
        }

  Distribution:
    Type: AWS::CloudFront::Distribution
    Properties:
      DistributionConfig:
        Comment: {{ comment|yaml }}
        Enabled: true
        HttpVersion: http2and3
        IPV6Enabled: true
        {%- if let Some(domain) = domain %}
        Aliases:
          - {{ domain.name|yaml }}
        ViewerCertificate:
          AcmCertificateArn: !Ref Certificate
          MinimumProtocolVersion: TLSv1.2_2021
          SslSupportMethod: sni-only
        {%- endif %}
        Origins:
          - Id: site
            DomainName: !GetAtt Bucket.RegionalDomainName
            OriginPath: /site
            OriginAccessControlId: !GetAtt SiteAccess.Id
            S3OriginConfig: {OriginAccessIdentity: ""}
          - Id: api
            DomainName: !Select [2, !Split ["/", !Ref FunctionUrl]]
            # Each further attempt at a slow GET would be another invocation.
            ConnectionAttempts: 1
            OriginCustomHeaders:
              - HeaderName: {{ edge_key_header|yaml }}
                HeaderValue: !Ref EdgeKey
            CustomOriginConfig:
              OriginProtocolPolicy: https-only
              OriginSSLProtocols: [TLSv1.2]
              OriginReadTimeout: 60
        DefaultCacheBehavior:
          TargetOriginId: site
          ViewerProtocolPolicy: redirect-to-https
          AllowedMethods: [GET, HEAD]
          Compress: true
          CachePolicyId: 658327ea-f89d-4fab-a63d-7e88639e58f6 # CachingOptimized
          ResponseHeadersPolicyId: 67f7725c-6f97-4210-82d7-5512b31e9d03 # SecurityHeadersPolicy
          FunctionAssociations:
            - {EventType: viewer-request, FunctionARN: !GetAtt SiteRequests.FunctionARN}
            {%- if headers_function.is_some() %}
            - {EventType: viewer-response, FunctionARN: !GetAtt SiteResponses.FunctionARN}
            {%- endif %}
        CacheBehaviors:
          - PathPattern: /api/*
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            Compress: false
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad # CachingDisabled
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac # AllViewerExceptHostHeader
            ResponseHeadersPolicyId: 67f7725c-6f97-4210-82d7-5512b31e9d03 # SecurityHeadersPolicy
            FunctionAssociations:
              - {EventType: viewer-request, FunctionARN: !GetAtt ApiRequests.FunctionARN}
        # These only stop errors from being cached. A page here would replace the API's errors too.
        CustomErrorResponses:
          - {ErrorCode: 404, ErrorCachingMinTTL: 0}
          - {ErrorCode: 414, ErrorCachingMinTTL: 0}
          - {ErrorCode: 500, ErrorCachingMinTTL: 0}
          - {ErrorCode: 501, ErrorCachingMinTTL: 0}
          - {ErrorCode: 502, ErrorCachingMinTTL: 0}
          - {ErrorCode: 503, ErrorCachingMinTTL: 0}
          - {ErrorCode: 504, ErrorCachingMinTTL: 0}
  {%- if let Some(domain) = domain %}

  Ipv4Record:
    Type: AWS::Route53::RecordSet
    Properties:
      Type: A
      {%- include "parts/alias-record.yaml" %}

  Ipv6Record:
    Type: AWS::Route53::RecordSet
    Properties:
      Type: AAAA
      {%- include "parts/alias-record.yaml" %}
  {%- endif %}
{%- endblock %}

{% block outputs %}
  Url:
    {%- if let Some(domain) = domain %}
    Value: {{ domain.url|yaml }}
    {%- else %}
    Value: !Sub https://${Distribution.DomainName}
    {%- endif %}
  DistributionUrl:
    Value: !Sub https://${Distribution.DomainName}
  SiteBucket:
    Value: !Ref Bucket
  EdgeKeyHash:
    Value: !Ref EdgeKeyHash
{%- endblock %}
